"""The bar chart in docs/benchmarks.md."""

from engines import ROOT

LEFT, SCALE, PITCH = 290, 110, 28


def save_chart(ratios: dict[str, float]) -> None:
    width = round(LEFT + SCALE * max(1, *ratios.values()) + 60)
    bottom = 36 + PITCH * len(ratios)
    peer = LEFT + SCALE
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{bottom + 28}" '
        'font-family="sans-serif" font-size="13" fill="#222">',
        '<rect width="100%" height="100%" fill="white"/>',
        '<text x="12" y="22" font-weight="bold">Speed from Java, over the fastest peer</text>',
    ]
    for index, (title, ratio) in enumerate(ratios.items()):
        top, end = 38 + PITCH * index, round(LEFT + SCALE * ratio)
        parts += [
            f'<text x="{LEFT - 8}" y="{top + 14}" text-anchor="end">{title}</text>',
            f'<rect x="{LEFT}" y="{top}" width="{end - LEFT}" height="19" fill="#3b78b5"/>',
            f'<text x="{max(end, peer) + 6}" y="{top + 14}">{ratio:.2f}x</text>',
        ]
    parts += [
        f'<path d="M{peer} 32V{bottom + 2}" stroke="#222" stroke-dasharray="3"/>',
        f'<text x="{peer}" y="{bottom + 18}" text-anchor="middle">the peer, 1x</text>',
        "</svg>\n",
    ]
    (ROOT / "docs" / "benchmarks.svg").write_text("\n".join(parts))
