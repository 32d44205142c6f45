"""The manual's table of FSDP2, for the installed torch: `python benchmarks/fsdp.py`."""

from optimcheck import DATABASE, check_optimizer

IMPLS = ("forloop", "foreach", "fused")
#: The cases of `sharded` whose placements `fully_shard` makes.
UNDER_FSDP = {"even", "uneven", "empty", "vectors", "fully-shard", "grid"}


def verdict(result) -> str:
    ran = {case.label: case.outcome for case in result.cases if case.label in UNDER_FSDP}
    findings = [finding for finding in result.findings if finding.label in UNDER_FSDP]
    if not findings:
        return "safe" if set(ran.values()) == {"right"} else "not checked"
    words = "raises" if all(f.kind == "crash" for f in findings) else "**wrong**"
    defects = dict.fromkeys(f"[{f.known}](../reference/defects.md#{f.known})" for f in findings)
    return f"{words}: {', '.join(defects)}"


print("| optimizer |", " | ".join(IMPLS), "|\n|---|---|---|---|")
for entry in DATABASE:
    if entry.dtensors and str(entry.target).startswith("torch."):
        results = check_optimizer(entry, checks=["sharded"], devices=["cpu"], profile="full")
        by_impl = {result.impl: verdict(result) for result in results}
        print(f"| {entry.name} |", " | ".join(by_impl.get(impl, "") for impl in IMPLS), "|")
