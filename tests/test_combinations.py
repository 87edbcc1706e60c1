"""Each pair of options works, and both have an effect, or it is refused by name."""

import itertools
import json

import numpy as np
import pandas as pd
import pytest

import regcli
from regcli.options.fields import FLAGS, flag_name
from regcli.options.loading import load_options
from regcli.options.rules import COMMAND_NEEDS, CONFLICTS, NEEDS, SEVERAL_TARGETS, check_model

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

# A value for each option that is not a switch or a choice.
VALUES = {
    "target": "y", "features": "a,k,g", "exclude": "b", "categorical": "k", "reference": "g=p", "by": "h",
    "weights": "w", "exposure": "w", "formula": "~ a + k + g", "degree": 2, "alpha": 0.1, "l1_ratio": 0.2,
    "quantile": 0.7, "learning_rate": 0.01, "batch_size": 9, "epochs": 3, "lags": 1, "cluster": "c",
    "level": 0.8, "test_size": 0.2, "test": "t.csv", "cv": 2, "group": "c", "time": "t", "keep": 1,
    "max_vif": 1.001, "map": "g=p:x", "model_file": "m.json", "scheduler": "local", "save": "s.json",
    "residuals": "r.csv", "test_output": "held.csv", "ignore": "linearity",
}  # fmt: skip
# Others do not bear on the model: they read, write or share out the work.
GROUPS = ("Column spec", "Terms", "Model", "Solver", "Inference", "Validation", "Selection", "Preparing")
LEFT_OUT = {
    "fit": ("target", "spec", "seed", "model", "solver", "se", "select", "l1_ratio", "epochs"),
    "clean": ("target", "spec", "seed", "categorical", "weights", "exposure", "cluster"),  # only give a role
}
# Ridge, Poisson, quantile, the descents and selection come in as what other options need.
WITH_VALUES = {
    "fit": [
        *(f"--model {kind}" for kind in ("logistic", "softmax", "huber", "theil-sen")),
        *("--solver normal", "--se hc1", "--weights auto", SEVERAL_TARGETS),
    ],
    "clean": [],
}
# Here one option is about a column that the other leaves out.
IDLE = {
    *((flag, "--model theil-sen") for flag in ("--exclude", "--categorical", "--map", "--fold-case")),
    *(("--features", "--exclude"), ("--exclude", "--formula"), ("--keep", "--map")),
}
TARGETS = {"logistic": "sold", "softmax": "size"}


def setting(trait):
    """Such as {"model": "ridge"} for "--model ridge"."""
    if trait == SEVERAL_TARGETS:
        return {"target": "y,z"}
    flag, _, value = trait.partition(" ")
    name = flag.removeprefix("--").replace("-", "_")
    if not FLAGS[name].metavar:
        return {name: True}
    return {name: value or VALUES.get(name) or FLAGS[name].choices[-1]}


def refusal(options):
    """By the table alone, as for a model whose kind is settled."""
    commands = [
        each for each in ("fit", "diagnose", "clean") if all(each in FLAGS[name].commands for name in options)
    ]
    if not commands:
        return None
    with pytest.raises(regcli.UsageError) as refused:
        loaded = load_options(commands[0], options)
        check_model(loaded.but(model=loaded.model or "ols"), len(str(options.get("target")).split(",")))
    return str(refused.value)


def test_every_conflict_is_refused_by_name():
    for these, those, _ in CONFLICTS:
        for first, second in itertools.product(these, those):
            if message := refusal(setting(first) | setting(second)):
                assert first.split()[0] in message and second.split()[0] in message


def test_every_unmet_need_is_refused_by_name():
    for trait, _ in NEEDS:
        assert refusal(setting(trait)).startswith(f"{trait} needs --")
    for command, needs in COMMAND_NEEDS.items():
        for trait, (needed,) in needs:
            with pytest.raises(regcli.UsageError, match=f"{trait} needs {needed}"):
                load_options(command, setting(trait))


def usable_settings(command):
    """Each option, with what it needs in order to do something."""
    names = [name for name, flag in FLAGS.items() if command in flag.commands and flag.group in GROUPS]
    traits = [flag_name(name) for name in names if name not in LEFT_OUT[command]] + WITH_VALUES[command]
    needs = dict(reversed((*NEEDS, ("--time", ("--test-size",)), *COMMAND_NEEDS.get(command, ()))))
    return {trait: (setting(needs[trait][0]) if trait in needs else {}) | setting(trait) for trait in traits}


@pytest.fixture
def tiny(folder):
    """Every preparing step has something to do in it."""
    draw, rows = np.random.default_rng(3), 72
    a, at = draw.normal(5, 1, rows).round(2), np.arange(rows)
    y = (3 + (a - 3) ** 2 + 4 * (at % 3 == 0) + draw.exponential(a / 3)).round()
    table = pd.DataFrame(
        {"a": a, "b": (a + draw.normal(0, 2, rows)).round(2), "k": draw.integers(1, 4, rows)}
    )
    table = table.assign(
        g=np.resize(["p", "q", "Q"], rows), y=y, z=draw.poisson(a), sold=draw.choice(["n", "y"], rows)
    )
    table = table.assign(
        size=draw.choice(["s", "m", "l"], rows), h=at % 2, c=at // 12, w=1 + at % 5, t=at * 7 % rows
    )
    table.loc[4, "a"], table.loc[5, "a"] = np.nan, 8.5
    pd.concat([table, table.head(6)]).to_csv("t.csv", index=False)
    return "t.csv"


def outcome(command, file, options):
    """The result, or the error."""
    base = {"target": TARGETS.get(options.get("model"), "y")}
    if command == "fit" and "formula" not in options:
        base["features"] = "a" if options.get("model") == "theil-sen" else "a,b,k,g"
    if options.get("solver") in ("gd", "minibatch"):
        base["epochs"] = 5
    if command == "clean" and "test_size" in options:
        base["test_output"] = "held.csv"
    try:
        report = getattr(regcli, command)(file, **base | options)
    except regcli.RegcliError as error:
        return error
    return json.dumps(report.to_dict()) + (report.data.to_csv() if command == "clean" else "")


@pytest.mark.parametrize("command", ["fit", "clean"])
def test_each_pair_works_or_is_refused_by_name(tiny, command):
    settings, faults = usable_settings(command), []
    alone = {trait: outcome(command, tiny, options) for trait, options in settings.items()}
    assert {trait: result for trait, result in alone.items() if not isinstance(result, str)} == {}
    for first, second in itertools.combinations(settings, 2):
        if settings[first].keys() & settings[second].keys():
            continue
        options = settings[first] | settings[second]
        both = outcome(command, tiny, options)
        if not isinstance(both, str):
            if not any(flag_name(name) in str(both) for name in options):
                faults.append(f"{first} with {second}: {both}")
        elif both in (alone[first], alone[second]) and (first, second) not in IDLE:
            faults.append(f"{first} with {second}: one is ignored")
    assert not faults, "\n".join(faults)
