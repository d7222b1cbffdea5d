"""What a study file alone says about its study. Needs no compute library."""

from headstart.results.description import (
    BaselineInfo,
    Control,
    DataInfo,
    Description,
    Deviation,
    ModelInfo,
)
from headstart.study.file import Study
from headstart.validation import validated


def describe(study: Study) -> Description:
    """Only what the file states: a default says nothing about runs that were done elsewhere."""
    data, baseline, price = study.data, study.baseline, study.data.label_cpu_seconds
    stated = {
        "title": study.title,
        "article_url": study.article_url,
        "study_fingerprint": study.fingerprint,
        "citation": study.citation,
        "data": DataInfo(
            **data.model_dump(include={"name", "level", "credit", "url", "public"}),
            label_cpu_seconds=price if isinstance(price, float) else None,
        ),
        "baselines": {
            target: BaselineInfo(
                name=each.name or (each.method if each.model_fields_set else target)
            )
            for target, each in study.baselines.items()
        },
        "baseline": BaselineInfo(name=baseline.name or baseline.method)
        if baseline.model_fields_set
        else None,
        "protocol": study.protocol.model_dump(exclude_unset=True),
        "models": [describe_model(study, model) for model in study.model_ids],
        "controls": [_describe_control(study, control) for control in study.controls],
        "planned": list(study.planned()),
        "notes": study.notes,
    }
    return validated(Description, stated, str(study.file))


def _describe_control(study: Study, control: Control) -> Control:
    resolved = study.protocol_of_control(control).model_dump(include=set(control.protocol_changes))
    return Control(**dict(control) | {"protocol_changes": resolved})


def describe_model(study: Study, model: str) -> ModelInfo:
    spec = study.model(model)
    deviation = study.deviation(model)
    resolved = study.protocol_of(model).model_dump(include=set(deviation.protocol))
    return ModelInfo(
        id=model,
        name=spec.name or model,
        summary=spec.summary,
        base=spec.base,
        settings=spec.settings,
        deviation=spec.deviation and Deviation(**dict(deviation) | {"protocol": resolved}),
    )
