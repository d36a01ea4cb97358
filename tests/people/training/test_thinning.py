import torch

from seewhy.people.training.thinning import choose_channels, prediction


def test_channels_that_are_copies_or_unread_are_dropped_at_no_loss():
    torch.manual_seed(0)
    a, b, unread = torch.randn(3, 1000)
    x = torch.stack([a, 2 * a, 50 * unread, b, a - b])
    following = torch.randn(4, 5, 1, 1)
    following[:, 2] = 0
    kept = choose_channels(x @ x.T, following, 2)
    read = following[:, :, 0, 0]
    assert 2 not in kept
    torch.testing.assert_close(read @ prediction(x @ x.T, kept) @ x[kept], read @ x, atol=0.03, rtol=0)
