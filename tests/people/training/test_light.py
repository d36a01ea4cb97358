import torch
from street import street

from seewhy.people.training.light import after_dark


def test_a_share_of_the_pictures_turn_into_night_and_the_others_stay():
    torch.manual_seed(0)
    picture = street((20, 5, 40), size=(64, 48))[0]
    day = (
        torch.tensor(bytearray(picture.tobytes()))
        .view(1, 48, 64, 3)
        .permute(0, 3, 1, 2)
        .float()
        .repeat(300, 1, 1, 1)
    )
    seen = after_dark(day, 0.3)
    night = seen[(seen != day).flatten(1).any(1)]
    assert 60 < len(night) < 120
    assert 0 <= night.min() <= night.max() <= 255
    assert night.mean((1, 2, 3)).median() < day.mean() / 2
    assert torch.equal(after_dark(day, 0), day)
