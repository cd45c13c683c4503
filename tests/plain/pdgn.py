from itertools import combinations, pairwise

import torch
from torch import nn

K = 10


def unit(layer, norm):
    return [layer, norm, nn.LeakyReLU()]


def conv_unit(a, b, width=1):
    return unit(nn.Conv2d(a, b, (1, width)), nn.BatchNorm2d(b))


def linear_unit(a, b):
    return unit(nn.Linear(a, b), nn.BatchNorm1d(b))


def by_distance(queries, points):
    """[batch, queries, points] indices, for channel-first inputs."""
    squared = queries.square().sum(1)[:, :, None] - 2 * queries.mT @ points + points.square().sum(1)[:, None]
    return squared.detach().sort(2).indices


def gather(x, index):
    return x.gather(2, index.flatten(1)[:, None].expand(-1, x.shape[1], -1)).view(*x.shape[:2], *index.shape[1:])


def edges(x, neighbours):
    centre = x[..., None].expand(-1, -1, -1, K)
    return torch.cat([centre, gather(x, neighbours) - centre], 1)


class Merge(nn.Module):
    def __init__(self, c):
        super().__init__()
        self.conv, self.bn = nn.Conv2d(2 * c, 2 * c, (1, 2 * K)), nn.BatchNorm2d(2 * c)

    def forward(self, x):
        return self.bn(self.conv(x)).relu()


class Upsample(nn.Module):
    def __init__(self, c, bilateral):
        super().__init__()
        self.conv2, self.inte_conv_hk = Merge(c), nn.Sequential(*conv_unit(2 * c, 4 * c, K // 2 + 1))
        if bilateral:
            self.conv_xyz, self.conv_fea = nn.Sequential(*conv_unit(6, 16)), nn.Sequential(*conv_unit(2 * c, 16))
            self.conv_all = nn.Sequential(*conv_unit(16, 64), *conv_unit(64, 2 * c))

    def forward(self, x, p=None):
        batch, c, n = x.shape
        neighbours = by_distance(x, x)[:, :, 1 : K + 1]
        e = edges(x, neighbours)
        r = self.inte_conv_hk(e).view(batch, 2 * c, 2, n, K // 2).transpose(2, 3).reshape(batch, 2 * c, n, K)
        if p is not None:
            r = r * self.conv_all(self.conv_fea(e) * self.conv_xyz(edges(p, neighbours))).softmax(3)
        return self.conv2(torch.cat([e, r], 3)).reshape(batch, c, 2 * n)


class Block(nn.Module):
    def __init__(self, c, first, last):
        super().__init__()
        if first:
            self.upsample_cov = nn.Sequential(*unit(Upsample(c, False), nn.BatchNorm1d(c)))
        else:
            self.upsample_cov, self.bn_uc = Upsample(c, True), nn.BatchNorm1d(c)
        self.fc = nn.Sequential(*linear_unit(c, c), *linear_unit(c, c))
        self.g_fc = None if last else nn.Sequential(*linear_unit(c, 512))

    def forward(self, x, p):
        u = self.fc(x.max(2).values)
        y = self.upsample_cov(x) if p is None else nn.functional.leaky_relu(self.bn_uc(self.upsample_cov(x, p)))
        g = self.g_fc(u) if self.g_fc else u
        return [torch.cat([v[..., None].expand(-1, -1, y.shape[2]), y], 1) for v in (u, g)]


class Generator(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc1 = nn.Sequential(*linear_unit(128, 4096))
        for n, inputs in enumerate((544, 576, 640, 512), 1):
            self.add_module(f"bilateral{n}", Block(16 << n, n == 1, n == 4))
            layers = (
                nn.Conv1d(inputs, 256, 1),
                nn.LeakyReLU(),
                nn.Conv1d(256, 64, 1),
                nn.LeakyReLU(),
                nn.Conv1d(64, 3, 1),
            )
            self.add_module(f"mlp{n}", nn.Sequential(*layers))

    def forward(self, z):
        """Four clouds [batch, points, 3]."""
        x, p, clouds = self.fc1(z).view(len(z), 32, 128), None, []
        for n in range(1, 5):
            x, for_points = getattr(self, f"bilateral{n}")(x, p)
            p = getattr(self, f"mlp{n}")(for_points)
            clouds.append(p.mT)
        return clouds


class Discriminator(nn.Module):
    def __init__(self, encoder, head):
        super().__init__()
        self.fc1 = nn.Sequential(
            *(m for a, b in pairwise((3, *encoder)) for m in unit(nn.Conv1d(a, b, 1), nn.BatchNorm1d(b)))
        )
        self.mlp = nn.Sequential(
            *[m for a, b in pairwise((encoder[-1], *head, 1)) for m in (nn.Linear(a, b), nn.LeakyReLU())][:-1]
        )

    def forward(self, points):
        return self.mlp(self.fc1(points.mT).max(2).values)[:, 0]


def discriminators():
    encoders = (64, 128, 256), (64, 128, 256, 512), (64, 128, 256, 512), (64, 128, 256, 1024)
    return nn.ModuleList(map(Discriminator, encoders, ((128, 64), (256, 64), (256, 64), (512, 256, 64))))


def squared_distances(a, b):
    return a.square().sum(2)[:, :, None] - 2 * a @ b.mT + b.square().sum(2)[:, None]


def moments(centres, cloud):
    index = squared_distances(centres, cloud).detach().topk(20, largest=False).indices
    region = gather(cloud.mT, index).permute(0, 2, 1, 3)  # [batch, centres, 3, 20]
    offsets = region - region.mean(3, keepdim=True)
    return region.mean(3), (offsets @ offsets.mT / 20).flatten(2)


def shape_preserving(clouds):
    total = 0
    for low, high in combinations(clouds, 2):
        for a, b in zip(moments(low, low), moments(low, high)):
            squared = squared_distances(a, b)
            total = total + 35 * (squared.min(1).values.sum(1) + squared.min(2).values.sum(1)).mean() / low.shape[1]
    return total


def critic_loss(generator, critics, real, z):
    with torch.no_grad():
        fake = generator(z)
    return sum((((d(x) - 1) ** 2).mean() + (d(y) ** 2).mean()) / 2 for d, x, y in zip(critics, real, fake))


def generator_loss(generator, critics, z):
    fake = generator(z)
    adversarial = sum(w * ((d(y) - 1) ** 2).mean() for w, d, y in zip((1.2, 1.2, 1.2, 1), critics, fake))
    return adversarial + 0.1 * shape_preserving(fake)
