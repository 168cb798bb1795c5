"""Tiny random-weight models of text, speech and recommendation, each at two or three sizes."""

import torch
import transformers
from exportkit import check, make_all, module, tiny
from torch import nn, randn
from transformers import AutoConfig

SMALL = {
    "vocab_size": 99,
    "hidden_size": 32,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "intermediate_size": 48,
    "pad_token_id": 0,
    "bos_token_id": 1,
    "eos_token_id": 2,
    "use_cache": False,
    "initializer_range": 0.2,
}
GROUPED = {"num_key_value_heads": 1, "head_dim": 16}
BOTH_SIDES = {
    "decoder_layers": 1,
    "decoder_attention_heads": 2,
    "encoder_ffn_dim": 48,
    "decoder_ffn_dim": 48,
    "decoder_start_token_id": 1,
}
SIZES = [(2, 7), (3, 12), (1, 5)]


def build(kind, head, **settings):
    config = AutoConfig.for_model(kind, **{**SMALL, **settings})
    return tiny(getattr(transformers, f"AutoModel{head}").from_config(config))


def ids(batch, length):
    return torch.randint(3, 99, (batch, length))


def padded(batch, length):
    mask = torch.ones(batch, length, dtype=torch.int64)
    mask[-1, -2:] = 0
    return {"input_ids": ids(batch, length) * mask, "attention_mask": mask}


def text_case(kind, head, decompose=False, **settings):
    def case(group):
        inputs = [padded(*size) for size in SIZES]
        if head == "ForSeq2SeqLM":
            for each, (batch, length) in zip(inputs, SIZES, strict=True):
                each["decoder_input_ids"] = ids(batch, length - 3)
        check(group, kind, build(kind, head, **settings), *inputs, decompose=decompose)

    return case


case_bert = text_case("bert", "ForMaskedLM", decompose=True)
case_roberta = text_case("roberta", "ForSequenceClassification")
case_distilbert = text_case("distilbert", "ForQuestionAnswering", hidden_dim=48)
case_albert = text_case("albert", "", embedding_size=16, num_hidden_layers=2)
case_deberta = text_case(
    "deberta-v2", "ForTokenClassification", relative_attention=True, pos_att_type=["p2c", "c2p"]
)
case_mpnet = text_case("mpnet", "")
case_modernbert = text_case(
    "modernbert", "", num_hidden_layers=2, local_attention=4, cls_token_id=1, sep_token_id=2
)
case_gpt2 = text_case("gpt2", "ForCausalLM")
case_llama = text_case("llama", "ForCausalLM", decompose=True, **GROUPED)
case_qwen3 = text_case("qwen3", "ForCausalLM", **GROUPED)
case_gemma2 = text_case("gemma2", "ForCausalLM", sliding_window=4, **GROUPED)
case_gpt_neox = text_case("gpt_neox", "ForCausalLM")
case_bloom = text_case("bloom", "ForCausalLM")
case_t5 = text_case("t5", "ForSeq2SeqLM", d_kv=16, d_ff=48, num_decoder_layers=1)
case_bart = text_case("bart", "ForSeq2SeqLM", **BOTH_SIDES)


def case_whisper(group):
    sizes = {"num_mel_bins": 8, "max_source_positions": 10, "max_target_positions": 32}
    model = build("whisper", "ForSpeechSeq2Seq", **sizes, **BOTH_SIDES)
    inputs = [{"input_features": randn(b, 8, 20), "decoder_input_ids": ids(b, n)} for b, n in SIZES]
    check(group, "whisper", model, *inputs)


def case_wav2vec2(group):
    layers = {"conv_dim": (16, 16), "conv_stride": (4, 2), "conv_kernel": (8, 3)}
    positions = {"num_conv_pos_embeddings": 8, "num_conv_pos_embedding_groups": 2}
    model = build("wav2vec2", "ForCTC", **layers, **positions)
    check(group, "wav2vec2", model, *({"input_values": randn(b, 40 * n)} for b, n in SIZES))


def case_recurrent(group):
    # Exporting fixes the length.
    settings = {"num_layers": 2, "batch_first": True}
    for name, model in [
        ("lstm", nn.LSTM(6, 8, bidirectional=True, **settings)),
        ("gru", nn.GRU(6, 8, **settings)),
        ("rnn", nn.RNN(6, 8, **settings)),
    ]:
        check(group, name, model.eval(), randn(2, 4, 6), randn(5, 4, 6), randn(1, 4, 6))


def case_transformer(group):
    model = tiny(nn.Transformer(16, 2, 1, 1, 32, batch_first=True))
    inputs = [{"src": randn(b, n, 16), "tgt": randn(b, n - 3, 16)} for b, n in SIZES]
    check(group, "transformer", model, *inputs)


def case_recommender(group):
    def forward(self, dense, items, offsets, weights):
        bags = [self.liked(items, offsets, weights), self.seen(items, offsets)]
        features = torch.stack([self.bottom(dense), *bags], 1)
        rows, columns = torch.triu_indices(3, 3, 1)
        return self.top((features @ features.mT)[:, rows, columns]).sigmoid()

    model = module(
        forward,
        liked=nn.EmbeddingBag(99, 8, mode="sum"),
        seen=nn.EmbeddingBag(99, 8, mode="mean"),
        bottom=nn.Sequential(nn.Linear(5, 8), nn.ReLU()),
        top=nn.Linear(3, 1),
    )
    inputs = [(randn(b, 5), ids(1, n)[0], torch.arange(b) * 3, torch.rand(n)) for b, n in SIZES]
    check(group, "recommender", model, *inputs, decompose=True)


def make(group):
    make_all(group, globals())
