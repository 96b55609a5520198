"""The results that Parameter_Study.ipynb draws."""

import json

import numpy as np
import pytest

import drlnd

VARIANTS = {"vanilla": 3, "double": 3, "dueling": 2, "prioritised": 3, "noisy": 3, "ddpg": 9}


@pytest.mark.parametrize("name", VARIANTS)
def test_a_study_is_whole_and_of_todays_preset(name, root):
    study = drlnd.load_study(root / f"notebooks/studies/{name}.json")
    assert len(study.outcomes) == 3 * VARIANTS[name]
    preset = drlnd.find_preset(study.plan.preset)
    settings = preset.config().model_dump(mode="json")
    for run in study.outcomes.values():
        differing = {key for key, value in run.recipe["settings"].items() if value != settings[key]}
        assert differing <= {*study.plan.factors, *study.plan.changes}


def test_the_course_recipe_follows_the_real_builds_learning_curve(root, shared):
    recorded = json.loads((shared / "banana/recorded/dqn_learning_curves.json").read_bytes())
    real = np.mean([run["mean_at_100_200_300_400"] for run in recorded["runs"]], axis=0)
    study = drlnd.load_study(root / "notebooks/studies/vanilla.json")
    assert study.plan.label(study.plan.variants[0]) == "banana-course"
    runs = [run.scores[:400] for run in study.runs(study.plan.variants[0])]
    ours = np.reshape(runs, (3, 4, 100)).mean(2)
    print(f"real {real.round(2)}, ours {ours.mean(0).round(2)}, by seed {ours.round(2).tolist()}")
    assert ours.mean(0) == pytest.approx(real, abs=1.5)


def test_a_study_saved_as_one_file_opens_as_it_was(root, tmp_path):
    study = drlnd.load_study(root / "notebooks/studies/noisy.json")
    again = drlnd.load_study(study.save(tmp_path / "new" / "noisy.json"))
    assert (again.plan, again.outcomes) == (study.plan, study.outcomes)
    (tmp_path / "other.json").write_text('{"version": 2}')
    with pytest.raises(ValueError, match=r"other\.json is not as drlnd wrote it"):
        drlnd.load_study(tmp_path / "other.json")
