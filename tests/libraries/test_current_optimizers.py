"""What people train with now runs with nothing written, and its alarms are the labelled ones."""

import json
from pathlib import Path

import pytest

from optimcheck.cli import main

CLOSURE, ROUNDED_ON_LOAD = "gradients disabled", "bfloat16, resumed by file"
TORCHAO = ["default dtype bfloat16", "default dtype float64", "aten.maximum", "replica"]
#: Words of each cause. benchmarks/library_labels.md says why each is real.
CAUSES = {
    "torchao.optim:AdamW8bit": TORCHAO,
    "torchao.optim:AdamW4bit": TORCHAO,
    "torchao.optim:AdamWFp8": TORCHAO,
    "bitsandbytes.optim:AdamW8bit": ["flattened=True"],
    "came_pytorch:CAME": [ROUNDED_ON_LOAD],
    "adam_mini:Adam_mini": [],
    "muon:SingleDeviceMuonWithAuxAdam": ["NoneType"],
    str(Path(__file__).with_name("opacus_entry.py")): ["summed_grad"],
    "prodigyopt:Prodigy": [],
    "galore_torch.adamw:AdamW": [CLOSURE, "torch.load refuses", "decay = 'after'"],
    "apollo_torch:APOLLOAdamW": [CLOSURE, "torch.load refuses", "decay = 'after'"],
    "kron_torch:Kron": ["permute", "torch.load refuses", "view size", "Subscripts"],
    "madgrad:MADGRAD": [ROUNDED_ON_LOAD],
    "transformers.optimization:Adafactor": [CLOSURE, ROUNDED_ON_LOAD],
}


@pytest.mark.parametrize("target", CAUSES)
def test_ten_checks_are_conclusive_and_most_lines_run(tmp_path, monkeypatch, target):
    monkeypatch.delenv("TORCHDYNAMO_DISABLE")
    main([target, "--device", "cpu", "--json", str(file := tmp_path / "report.json")])
    report = json.loads(file.read_text(encoding="utf-8"))
    assert not report["errors"]
    conclusive = {r["check"] for r in report["results"] if r["verdict"] in ("passed", "failed")}
    assert len(conclusive) >= 10
    (reach,) = report["reach"].values()
    assert reach["reached"] > reach["lines"] / 2

    messages = {f["case"]: f["message"] for r in report["results"] for f in r["findings"]}
    causes = [f"{c['headline']} {messages[c['cases'][0]]}" for c in report["causes"]]
    assert [c for c in causes if not any(words in c for words in CAUSES[target])] == []
    assert [words for words in CAUSES[target] if not any(words in c for c in causes)] == []
