import torch

from seewhy.people.network.architecture import Architecture
from seewhy.people.training import pruning
from seewhy.people.training.network import SwitchableDeepNetwork
from seewhy.people.training.pruning import choose_channels, reconstruction


def test_channels_that_are_copies_or_unread_are_dropped_at_no_loss():
    torch.manual_seed(0)
    a, b, unread = torch.randn(3, 1000)
    x = torch.stack([a, 2 * a, 50 * unread, b, a - b])
    filters = torch.randn(4, 5, 1, 1)
    filters[:, 2] = 0
    kept = choose_channels(x @ x.T, filters, 2)
    read = filters[:, :, 0, 0]
    assert 2 not in kept
    torch.testing.assert_close(read @ reconstruction(x @ x.T, kept) @ x[kept], read @ x, atol=0.03, rtol=0)


def test_a_copy_that_keeps_every_channel_in_another_order_answers_the_same(monkeypatch):
    monkeypatch.setattr(pruning, "_FIRST_KEPT", 1)
    monkeypatch.setattr(pruning, "_LATER_KEPT", 1)
    torch.manual_seed(0)
    wide = SwitchableDeepNetwork(Architecture(widths=(8,) * 4, inner_widths=(8,) * 4), False).eval()
    crops = 255 * torch.rand(4, 3, 128, 128)
    windows = 255 * torch.rand(4, 3, 96, 64)
    copy = pruning.pruned(wide, [(crops, windows)])
    stems = [next(iter(each.layers.convs.values()))[0].weight for each in (wide, copy)]
    assert not torch.equal(*stems)
    torch.testing.assert_close(copy.propose(crops).stages, wide.propose(crops).stages, atol=1e-3, rtol=0)
    torch.testing.assert_close(copy.features(windows), wide.features(windows), atol=1e-3, rtol=0)
