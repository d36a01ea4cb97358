import numpy as np
import pytest
import torch
from street import write_streets

from seewhy.people.network.architecture import Architecture
from seewhy.people.network.model import PeopleModel
from seewhy.people.training import pipeline
from seewhy.people.training.calibration import _logistic_regression
from seewhy.people.training.crops import Crops, CropSettings
from seewhy.people.training.distillation import mine_hard_negatives
from seewhy.people.training.examples import read_data
from seewhy.people.training.learner import TrainingModule
from seewhy.people.training.optimiser import orthogonalised
from seewhy.people.training.weights import restore

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return read_data([write_streets(tmp_path_factory.mktemp("data") / "streets")])


@pytest.fixture(autouse=True)
def small_crops(monkeypatch):
    monkeypatch.setattr(
        pipeline, "_crops_for", lambda data, *_: Crops(data.datasets, CropSettings(160, 3, 0.64), 0)
    )


def test_a_new_network_goes_through_every_phase_and_learns(data, caplog, tmp_path):
    caplog.set_level("INFO", "seewhy")
    plan = pipeline.TrainingPlan(1, steps=50)
    shape = Architecture(proposer_blocks=(1,) * 4, window_blocks=(1, 1))
    trained = pipeline.train(data, plan, learner=pipeline.learner_for(data, plan, shape))
    assert "pre-training the switchable layers" in caplog.text
    assert (trained.after.people, trained.after.misses, trained.before) == (3, 0, None)
    trained.model.save(tmp_path / "m")
    assert PeopleModel.load(tmp_path / "m").architecture == shape


def test_a_run_that_is_killed_and_goes_on_gives_the_same_model(data, tmp_path, monkeypatch):
    plan = pipeline.TrainingPlan(1, start=PeopleModel.load("fast"), steps=4)
    step = TrainingModule.step

    def killed_at_the_third(learner, batch, optimisers, number, done):
        if number == 2:
            raise KeyboardInterrupt
        return step(learner, batch, optimisers, number, done)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(TrainingModule, "step", killed_at_the_third)
        pipeline.train(data, plan, tmp_path / "checkpoint")
    resumed = pipeline.train(data, plan, tmp_path / "checkpoint").model
    whole = pipeline.train(data, plan).model
    assert all(np.array_equal(array, whole.arrays[name]) for name, array in resumed.arrays.items())


def test_orthogonalising_keeps_the_singular_vectors_and_evens_the_values():
    matrix = (
        torch.randn(24, 60, generator=torch.Generator().manual_seed(0)) * torch.logspace(0, 1, 24)[:, None]
    )
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    evened = left.T @ orthogonalised(matrix.T).T @ right.T
    assert ((evened.diag() > 0.6) & (evened.diag() < 1.3)).all()
    assert (evened - evened.diag().diag()).abs().max() < 0.05


def test_distilling_accurate_gives_the_shape_of_fast(data):
    plan = pipeline.TrainingPlan(1, teacher=PeopleModel.load("accurate"), steps=3)
    assert pipeline.train(data, plan).model.architecture == PeopleModel.load("fast").architecture


def test_distilling_further_starts_from_the_pruned_model_and_has_the_teacher(data):
    fast, accurate = map(PeopleModel.load, ("fast", "accurate"))
    learner = pipeline.learner_for(data, pipeline.TrainingPlan(1, start=fast, teacher=accurate))
    for network, model in ((learner.network, fast), (learner.teacher, accurate)):
        torch.testing.assert_close(network.state_dict(), restore(model).state_dict())


def test_a_hard_negative_is_what_the_teacher_takes_for_a_person(data):
    poster = data.datasets[0][0]
    best = mine_hard_negatives(PeopleModel.load("accurate"), [poster])[0]
    assert best.xyxy == pytest.approx(poster.truth.xyxy[0], abs=8)
    assert best.score > 0.5


def test_a_step_reaches_every_unfrozen_weight_of_an_adapted_model(data):
    learner = pipeline.learner_for(data, pipeline.TrainingPlan(1, start=PeopleModel.load("fast")))
    before = {name: value.clone() for name, value in learner.network.named_parameters()}
    learner.step(Crops(data.datasets, CropSettings(256, 8), 0)[0], learner.optimisers(), 50, 0.5)
    assert [
        name for name, value in learner.network.named_parameters() if torch.equal(value, before[name])
    ] == [name for name, value in learner.network.named_parameters() if not value.requires_grad]


def test_calibration_recovers_the_weights_of_the_two_stages():
    random = np.random.default_rng(0)
    raw = random.normal(size=(40_000, 3))
    logits = 2 * raw[:, 0] + 0.3 * raw[:, 1:].sum(1) - 1
    slopes, offsets = _logistic_regression(raw, random.logistic(size=len(raw)) < logits).T
    assert [*slopes, offsets.sum()] == pytest.approx([2, 0.3, 0.3, -1], abs=0.06)
