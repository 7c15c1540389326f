"""The calculator page: a form, the module, and the scripts that connect them."""

from functools import partial
from typing import NamedTuple

import jinja2
import numpy as np

from bnclass.deploy.limits import terms_of_a_row
from bnclass.deploy.privacy import rounded_range
from bnclass.deploy.program import Program
from bnclass.deploy.web.choices import breakable, broad_inputs, choices_of
from bnclass.deploy.web.module import digest_of, page_script
from bnclass.deploy.web.questions import questions
from bnclass.deploy.web.unused import unused_inputs
from bnclass.features.dates.columns import date_parts
from bnclass.features.dates.zones import NO_ZONE, OWN_ZONE
from bnclass.features.encoder import Encoder
from bnclass.model.decisions import positive_class
from bnclass.model.model import Model
from bnclass.model.scorers.recalibrated import Recalibrated
from bnclass.version import VERSION

# Explaining a change may run the model this often, and within this many terms in all.
_MAX_RUNS = 512
_MAX_TERMS = 6_000_000
_FEW_ANSWERS = 7  # That are tried for an input if a run is slow,
_MANY_ANSWERS = 64  # and if it is quick.


class About(NamedTuple):
    """What the user says of a model, as plain text."""

    title: str | None = None
    description: str | None = None
    source: str | None = None


def page(program: Program, model: Model, about: About) -> str:
    encoder = model.encoder
    has_rule = model.rule.is_set
    # A recalibration leaves the chances of the answers as they were.
    scorer = model.scorer.scorer if isinstance(model.scorer, Recalibrated) else model.scorer
    is_rough = not scorer.is_sum_of_networks
    target = encoder.nodes[model.target].label or model.target
    budget = min(_MAX_RUNS, _MAX_TERMS // max(terms_of_a_row(program), 1))
    most = _FEW_ANSWERS if is_rough or budget < _MAX_RUNS // 4 else _MANY_ANSWERS
    unused = unused_inputs(model)
    asked = (x for x in questions(model, most) if program.readings[x.slot].input not in unused)
    options = choices_of(program)
    settings = {
        "unused": unused,
        "target": target,
        "budget": budget,
        "is_rough": is_rough,
        "weighs_costs": model.rule.weighs_costs,
        "days": [rounded_range(encoder, date_parts(each.name)[0]) or () for each in program.inputs],
        "questions": [each._asdict() for each in asked],
    }
    code = page_script(program, settings, ("reasons.js", "fields.js", "calculator.js"))
    candidates = model.rule.positive, positive_class(model.classes, model.training_shares)
    explained = next((x for x in candidates if x is not None), model.log_prior.argmax())
    return _template().render(
        title=about.title or f"Calculator for {target}",
        description=about.description,
        source=about.source,
        target=target,
        classes=program.classes,
        explained=explained,
        inputs=program.inputs,
        timed=_dates_with_hours(encoder),
        zones=_zones_in_words(encoder),
        options=options,
        unused=unused,
        broad=broad_inputs(program, options),
        censored=[node.name for node in encoder.nodes if node.detection_limits],
        has_rule=has_rule,
        script=code,
        digest=digest_of(code),
        version=VERSION,
    )


def _dates_with_hours(encoder: Encoder) -> list[str]:
    hours = {column: date_parts(column)[-1] for column in encoder.dates.orders}
    return [
        c for c, hour in hours.items() if hour in encoder.nodes and encoder.nodes[hour].width != 1
    ]


def _zones_in_words(encoder: Encoder) -> dict[str, str]:
    return {
        column: f"UTC{zone}" if zone[0] in "+-" else zone
        for column, zone in encoder.dates.zones.items()
        if zone not in (NO_ZONE, OWN_ZONE)
    }


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "assets"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["short"] = partial(
        np.format_float_positional, precision=4, fractional=False, trim="-"
    )
    environment.filters["breakable"] = breakable
    return environment.get_template("calculator.html")
