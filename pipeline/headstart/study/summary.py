"""What was read, what went where, and what was left out and why."""

from headstart.results.description import DataInfo, SplitInfo


def summary(data: DataInfo, split: SplitInfo) -> str:
    set_aside = split.isolated_atoms + split.unlabelled + len(split.excluded_ids)
    lacking = ", ".join(f"{symbol}: {count:,}" for symbol, count in split.unseen_by_element.items())
    left_out = {
        "isolated atoms": split.isolated_atoms,
        "without an energy ([data] drop_unlabelled)": split.unlabelled,
        "listed under [data] exclude": len(split.excluded_ids),
        f"with over {split.extrapolation_above} heavy atoms ([split] extrapolation_above)": (
            split.too_large_for_pool
        ),
        "from the pool, as held-out molecules": split.overlap_dropped,
        "from the pool, as exact duplicates": split.duplicates_dropped,
        f"from the test set, for an element that the pool lacks ({lacking})": split.unseen_element,
        "from the test set, for a charge that the pool lacks": split.unseen_charge_state,
        "from the validation set, for such an element or charge": split.unseen_in_validation,
        "because a baseline failed": len(split.baseline_failures),
    }
    reasons = [f"\n  {count:,} {reason}" for reason, count in left_out.items() if count]
    lines = [
        f"Read {(data.structures or 0) + set_aside:,} structures of {', '.join(data.elements)}. "
        f"Ions: {data.ions:,}. Radicals: {data.radicals:,}. "
        f"Exact duplicates: {data.duplicates:,}.",
        f"Training pool: {split.pool:,}. Validation: {split.validation:,}. Test: {split.test:,}.",
    ]
    if inside := split.in_pool_complexes:
        lines.append(f"Test molecules that are parts of complexes in the pool: {inside:,}.")
    return "\n".join([*lines, f"Left out:{''.join(reasons) or ' none.'}"])
