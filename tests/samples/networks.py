from checking import real

from s2sad import nn
from samples import sample

IMAGES = real(2, 2, 3, 4)

sample(nn.tile_as, lambda f, x, like: (f(x, like), f(x[0], like), f(x[:, None], like[:, :3])), real(2), real(2, 4))
sample(nn.sum_as, lambda f, x, like: (f(x, like), f(x, like[0]), f(x, x)), real(2, 4), real(2))
sample(nn.unwrap, lambda f, x: (f(x, 2), f(x[0], (3, 2), stride=(1, 2), padding=1), f(x[0, 0], 1)), IMAGES)
sample(nn.wrap, lambda f, columns: f(columns, (1, 2, 2, 3), 2, 2, padding=1), real(1, 8, 4))
