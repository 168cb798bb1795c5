"""What exported graphs hold: operators, size arithmetic, control flow, mutation and weights."""

import math

import torch
from casekit import call, raises
from exportkit import check, make_all, module
from torch import nn, randn
from torch._higher_order_ops import associative_scan, scan, while_loop
from torch._higher_order_ops.hints_wrap import hints_wrapper
from torch._higher_order_ops.map import map as map_rows
from torch._higher_order_ops.strict_mode import strict_mode
from torch.nn import functional


def case_numbers_for_tensors(group):
    def forward(self, half, ints):
        n = ints.shape[0]
        results = [half * 2.5, half + n, 1 - half, ints / 2, ints // 2, ints * n, ints * 0.5]
        return *results, ints + True, half / (n / 2), torch.floor_divide(ints, n), half.float() * 2j

    inputs = [(randn(n).half(), torch.arange(n, dtype=torch.int16)) for n in (3, 5)]
    check(group, "numbers_for_tensors", module(forward), *inputs, decompose=True, tolerance=2e-3)


def case_bools_for_scalars(group):
    def forward(self, x):
        mask = x > 0
        filled = torch.full((x.shape[0],), True), torch.full((2,), x.shape[0] > 3)
        return *filled, mask.masked_fill(x > 1, False), mask.clone().fill_(True), mask.eq(True)

    check(group, "bools_for_scalars", module(forward), randn(3), randn(5), decompose=True)


def case_overloads(group):
    def forward(self, x):
        largest, smallest = x.new_empty(()), x.new_empty(())
        torch.ops.aten.max.unary_out(x, out=largest)
        torch.ops.aten.min.unary_out(x, out=smallest)
        return x.view(torch.int32), largest, smallest, x.std(), x.div(2, rounding_mode="floor")

    check(group, "overloads", module(forward), randn(3, 4), randn(5, 4))


def case_argument_kinds(group):
    def forward(self, x, index):
        return (
            x.masked_fill(x > 0, -math.inf).clamp(max=math.inf),
            x.masked_fill(x > 1, math.nan),
            x[:, :, index],
            x[index % 2, index % 3],
            functional.interpolate(x, scale_factor=1.5, mode="bilinear"),
            functional.max_pool2d(x, 2, return_indices=True),
            functional.layer_norm(x, x.shape[-1:], eps=1),
            functional.gelu(x, approximate="tanh"),
            torch.einsum("nchw,nchw->nc", x, x),
            x.contiguous(memory_format=torch.channels_last),
            torch.zeros(x.shape[0], dtype=torch.int8, layout=torch.strided, device="cpu"),
            x.to("cpu", torch.float64).split([1, 2], 1),
            x.unbind(1),
            torch.fft.rfft(x),
            torch._foreach_mul([x, x + 1], [2, 3]),
        )

    inputs = [(randn(n, 3, 4, 4), torch.tensor([3, 0])) for n in (2, 5)]
    check(group, "argument_kinds", module(forward), *inputs, decompose=True)


def case_size_arithmetic(group):
    def forward(self, x):
        m, n = x.shape
        ints = [m + n, m - 3 * n, -m // n, -m % n, m**2, m << 2, m >> 1, m & n, m | n, x.numel()]
        ints += [torch.sym_max(m, n), torch.sym_min(m, n), math.trunc(-m / n), x.stride(0)]
        ints += [torch.sym_int(m * 1.5), torch.sym_ite(m > n, m, n + 1)]
        floats = [m / n, torch.sym_float(m), torch.sym_sqrt(m), m**0.5, m * 0.25 - n]
        bools = [m == n, m != n, m < n, m >= n, torch.sym_not(m > n), (m > 2) & (n > 4)]
        # PyTorch cannot save a symbolic bool as an output.
        flags = [torch.full((), flag) for flag in bools]
        return ints, floats, flags, x.new_ones(m * n + 1) * (m / n)

    check(group, "size_arithmetic", module(forward), randn(4, 3), randn(9, 16), randn(16, 16))


def case_data_dependent_sizes(group):
    def forward(self, x, count):
        n = count.item()
        torch._check(n >= 0)
        torch._check(n <= 6)
        kept = x[x > 0]
        return kept, x.nonzero(), x.new_ones(n), kept.shape[0], x.round().unique(), x.max().item()

    refused = [call(raises("model", "<= 6"), randn(4), torch.tensor(7))]
    inputs = [(randn(n), torch.tensor(n - 4)) for n in (8, 4, 10)]
    check(group, "data_dependent_sizes", module(forward), *inputs, first=refused, decompose=True)


def case_assertions(group):
    def forward(self, x):
        torch._assert_async(x.min() >= 0, "negative input")
        return x + 1

    refused = [call(raises("model", "negative input"), -torch.ones(3))]
    check(group, "assertions", module(forward), torch.rand(3), first=refused, decompose=True)


def case_randomness(group):
    def forward(self, x):
        return (torch.rand(64) == torch.rand(64)).all(), (
            x.new_ones(64) * 0.5
        ).bernoulli().std() > 0

    check(group, "randomness", module(forward), randn(2))


def case_cond(group):
    def forward(self, x):
        def positive(x):
            inner = torch.cond(x.shape[0] > 3, torch.sin, torch.cos, (x,))
            return self.layer(inner), x.sum()

        return torch.cond(x.sum() > 0, positive, lambda x: (x * 2, x.mean()), (x,))

    inputs = torch.rand(3, 4), torch.rand(5, 4), -torch.rand(2, 4)
    check(group, "cond", module(forward, layer=nn.Linear(4, 4)), *inputs, decompose=True)


def case_while_loop(group):
    def forward(self, x, limit):
        def body(count, x):
            return count + 1, self.layer(x).tanh()

        return while_loop(lambda count, x: count < limit, body, (torch.tensor(0), x))

    inputs = [(randn(rows, 4), torch.tensor(limit)) for rows, limit in [(2, 3), (5, 7), (3, 0)]]
    check(group, "while_loop", module(forward, layer=nn.Linear(4, 4)), *inputs, decompose=True)


def case_map(group):
    def forward(self, xs, ys, shift):
        return map_rows(lambda rows, by: (rows[0] * rows[1] + by, rows[0].sum()), [xs, ys], shift)

    inputs = [(randn(n, 3), randn(n, 3), randn(3)) for n in (2, 5)]
    check(group, "map", module(forward), *inputs, decompose=True)


def case_scan(group):
    def forward(self, start, xs):
        def step(state, x):
            state = torch.tanh(state @ self.mix + x)
            return state, state * 2

        return scan(step, start, xs)

    inputs = [(randn(3), randn(n, 3)) for n in (4, 7)]
    start = randn(3)
    empty = [call((start, torch.zeros(0, 3)), start, randn(0, 3))]
    check(group, "scan", module(forward, mix=randn(3, 3)), *inputs, first=empty)


def case_associative_scan(group):
    def forward(self, a, b):
        def combine(left, right):
            return left[0] * right[0], left[1] * right[0] + right[1]

        return associative_scan(combine, (a, b), 0, combine_mode="pointwise")

    # Earlier versions have this mode only on a GPU.
    if torch.__version__ >= "2.15":
        inputs = [(randn(n, 3), randn(n, 3)) for n in (4, 7)]
        check(group, "associative_scan", module(forward), *inputs)


def case_grad_mode(group):
    def forward(self, x):
        with torch.no_grad():
            a, b = self.layer(x), x.shape[0] * x
        with torch.enable_grad():
            return a * b.detach()

    check(group, "grad_mode", module(forward, layer=nn.Linear(3, 3)), randn(2, 3), randn(4, 3))


def case_autocast(group):
    def forward(self, x, index):
        before = self.layer(x)
        with torch.autocast("cpu", torch.bfloat16):
            low = self.layer(x)[index]
            with torch.autocast("cpu", enabled=False):
                full = self.layer(x)
            product = x @ self.layer.weight
        with torch.autocast("cuda", torch.float16):
            elsewhere = x @ self.layer.weight
        return before, low, full, product, elsewhere

    # The failure inside autocast must not leave it on for the next call.
    refused = [call(raises("model", "out of bounds"), randn(2, 8), torch.tensor([5]))]
    inputs = [(randn(n, 8), torch.tensor([1])) for n in (2, 4)]
    check(group, "autocast", module(forward, layer=nn.Linear(8, 8)), *inputs, first=refused)


def case_wrappers(group):
    @torch.compiler.nested_compile_region
    def region(x):
        return x.sin() + 1

    def forward(self, x):
        return region(region(x))

    check(group, "repeated_region", module(forward), randn(3), strict=True)

    def hinted(self, x):
        return hints_wrapper(lambda x, y: x * y, (x, x + 1), {}, hints={"unroll": True})

    check(group, "hints", module(hinted), randn(3), randn(4))

    def traced_strictly(self, x):
        return strict_mode(lambda x: x.cos(), (x,))

    check(group, "strict_mode", module(traced_strictly), randn(3))

    def checkpointed(self, x):
        return torch.utils.checkpoint.checkpoint(self.layer, x, use_reentrant=False)

    check(
        group, "checkpoint", module(checkpointed, layer=nn.Linear(3, 2)), randn(2, 3), randn(4, 3)
    )


def case_buffer_mutation(group):
    def forward(self, x):
        before = self.total.clone()
        self.total.add_(x.sum(0))
        self.count += 1
        self.cache.index_copy_(0, self.count[None] % 2, x[:1])
        return before, self.total, self.total[1:], self.cache / self.count

    state = {"total": randn(3), "count": torch.tensor(0), "cache": torch.zeros(2, 3)}
    inputs = randn(2, 3), randn(4, 3), randn(2, 3)
    check(group, "buffer_mutation", module(forward, **state), *inputs, decompose=True)


def case_buffer_shift(group):
    def forward(self, x):
        self.older.copy_(self.newer)
        self.newer.copy_(x)
        return self.older * 10 + self.newer

    model = module(forward, newer=randn(2), older=randn(2))
    check(group, "buffer_shift", model, randn(2), randn(2), randn(2), decompose=True)


def case_parameter_mutation(group):
    def forward(self, x):
        with torch.no_grad():
            self.layer.weight.mul_(0.5)
        return self.layer(x)

    model = module(forward, layer=nn.Linear(3, 2).requires_grad_(False))
    check(group, "parameter_mutation", model, randn(2, 3), randn(4, 3), decompose=True)


def case_input_mutation(group):
    def forward(self, x, y):
        x.mul_(2)
        x[0] += y[0]
        return x + y

    inputs = [(randn(n), randn(n)) for n in (2, 4)]
    check(group, "input_mutation", module(forward), *inputs, decompose=True)


def case_list_mutation(group):
    def forward(self, x):
        torch._foreach_add_([self.first, self.second], [x, x * 2])
        self.third.split(1)[1].add_(x[:1])
        return self.first + self.second + self.third

    model = module(forward, first=randn(2), second=randn(2), third=randn(2))
    check(group, "list_mutation", model, randn(2), randn(2), decompose=True)


def case_fresh_tensors(group):
    def forward(self, x):
        total, table = torch.zeros(3), torch.tensor([1.0, 2, 3])
        total += x
        table[0] += x[0]
        return total, table, torch.ones(2)

    check(group, "fresh_tensors", module(forward), randn(3), randn(3), decompose=True)


def case_weights(group):
    def forward(self, ids):
        x = self.head(self.embed(ids))
        parts = x[:, :3] @ self.transposed + self.sliced + self.expanded + self.constant
        return parts, self.transient * 2, self.empty, self.small.float(), self.flags

    whole = randn(6, 4)
    model = module(
        forward,
        embed=nn.Embedding(5, 4),
        head=nn.Linear(4, 5),
        whole=whole,
        sliced=whole[2, ::2],
        transposed=nn.Parameter(randn(2, 3).T),
        expanded=randn(1).expand(2),
        empty=torch.zeros(0, 3),
        small=randn(3).bfloat16(),
        flags=randn(3) > 0,
    )
    model.head.weight = model.embed.weight
    model.constant = randn(2)
    model.register_buffer("transient", randn(2), persistent=False)
    check(group, "weights", model, torch.tensor([1, 4]), torch.tensor([0, 2, 3]), decompose=True)


def case_shared_state(group):
    def forward(self, x):
        self.whole.add_(x)
        return self.part * 2

    whole = randn(4)
    check(group, "shared_state", module(forward, whole=whole, part=whole[1:3]), randn(4), randn(4))


def case_vmap(group):
    model = module(lambda self, x: torch.vmap(torch.dot)(x, x))
    x = randn(2, 3)
    # Earlier versions cannot save it as it is.
    if torch.__version__ >= "2.15":
        file = group.export("vmap", model, x)
        group.refusal("vmap", file, raises("model", "_functorch", "run_decompositions()"))
    file = group.export("vmap_decomposed", model, x, decompose=True)
    group.model("vmap_decomposed", file, [call(model(x), x)])


def make(group):
    make_all(group, globals())
