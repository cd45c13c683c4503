import numpy as np
import torch
from torch import nn
from torch.nn.functional import leaky_relu as lrelu


def farthest(points, n):
    picks, nearest = [0], np.full(len(points), np.inf, points.dtype)
    for _ in range(n - 1):
        x, y, z = np.square(points - points[picks[-1]]).T
        nearest = np.minimum(nearest, x + y + z)
        picks.append(int(nearest.argmax()))
    return np.array(picks)


def same_subtree(a, b):
    def form(node):
        return node.label, sorted(form(child) for child in node.children)

    return form(a) == form(b)


class Template:
    """A tree with its one-hot label s and instance id d at each node."""

    def __init__(self, tree, labels, dtype=torch.float32, path="", instance=0):
        path = f"{path}/{tree.label}".lstrip("/")
        self.s = torch.eye(len(labels) + 1, dtype=dtype)[labels.index(path) + 1][None]
        self.d = torch.eye(10, dtype=dtype)[instance][None]
        self.children = [
            Template(child, labels, dtype, path, sum(same_subtree(child, other) for other in tree.children[:n]))
            for n, child in enumerate(tree.children)
        ]

    def to(self, device):
        self.s, self.d = self.s.to(device), self.d.to(device)
        for child in self.children:
            child.to(device)
        return self


class ChildrenEncoder(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        self.child_op, self.second = nn.Linear(inputs, 256), nn.Linear(256, outputs)

    def forward(self, children):
        return lrelu(self.second(lrelu(self.child_op(torch.stack(children))).max(0).values))


class TemplateEncoder(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.template_children_encoder = ChildrenEncoder(64 + width + 10, 64)

    def forward(self, node):
        children = [torch.cat([self(child), child.s, child.d], 1) for child in node.children]
        node.t = self.template_children_encoder(children) if children else node.s.new_zeros(1, 64)
        return node.t


class PartDecoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.mlp1, self.mlp2, self.mlp3 = nn.Linear(259, 1024), nn.Linear(1024, 1024), nn.Linear(1024, 3)

    def forward(self, f, cube):
        joined = torch.cat([f[:, None].expand(-1, len(cube), -1), cube.expand(len(f), -1, -1)], 2)
        return self.mlp3(lrelu(self.mlp2(lrelu(self.mlp1(joined)))))


class Generator(nn.Module):
    def __init__(self, width, cube):
        super().__init__()
        self.template_encoder, self.part_decoder = TemplateEncoder(width), PartDecoder()
        self.mlp1, self.mlp2 = nn.Linear(256 + width + 64 + 10, 256), nn.Linear(256, 256)
        self.register_buffer("base_pc", cube)

    def forward(self, template, z):
        """[shapes, leaves, 1000, 3]"""

        def decode(node, above):
            own = torch.cat([node.s, node.t, node.d], 1).expand(len(z), -1)
            f = lrelu(self.mlp2(lrelu(self.mlp1(torch.cat([above, own], 1)))))
            return [leaf for child in node.children for leaf in decode(child, f)] or [f]

        self.template_encoder(template)
        features = torch.stack(decode(template, z), 1)
        return self.part_decoder(features.flatten(0, 1), self.base_pc).view(len(z), -1, len(self.base_pc), 3)


class PartEncoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv1, self.conv2 = nn.Conv1d(3, 64, 1), nn.Conv1d(64, 128, 1)
        self.conv3, self.conv4 = nn.Conv1d(128, 128, 1), nn.Conv1d(128, 256, 1)
        self.fc = nn.Linear(256, 256)

    def forward(self, points):
        x = points.mT
        for conv in (self.conv1, self.conv2, self.conv3, self.conv4):
            x = lrelu(conv(x))
        return lrelu(self.fc(x.max(2).values))


class WholeEncoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv1, self.conv2, self.conv3 = nn.Conv1d(3, 64, 1), nn.Conv1d(64, 128, 1), nn.Conv1d(128, 1024, 1)
        self.mlp = nn.Linear(1024, 256)

    def forward(self, points):
        x = points.mT
        for conv in (self.conv1, self.conv2, self.conv3):
            x = lrelu(conv(x))
        return lrelu(self.mlp(x.max(2).values))


def downsample(parts, sampler=farthest):
    union = parts.flatten(1, 2)
    if union.is_cuda:
        from pt2pc_ray.ops.farthest import farthest_batched

        index = farthest_batched(union.detach(), 2048)
    else:
        index = torch.from_numpy(np.stack([sampler(cloud, 2048) for cloud in union.detach().numpy()]).astype(np.int64))
    return union.gather(1, index[..., None].expand(-1, -1, 3))


class Critic(nn.Module):
    def __init__(self, width, sampler=farthest):
        super().__init__()
        self.part_encoder, self.pointnet_encoder = PartEncoder(), WholeEncoder()
        self.children_encoder = ChildrenEncoder(256 + width, 256)
        self.mlp1, self.mlp2, self.sampler = nn.Linear(256, 1), nn.Linear(256, 1), sampler

    def scores(self, template, parts):
        leaves = iter(self.part_encoder(parts.flatten(0, 1)).view(*parts.shape[:2], -1).unbind(1))

        def encode(node):
            if not node.children:
                return next(leaves)
            return self.children_encoder([torch.cat([encode(c), c.s.expand(len(parts), -1)], 1) for c in node.children])

        return self.mlp1(encode(template))[:, 0], self.mlp2(self.pointnet_encoder(downsample(parts, self.sampler)))[
            :, 0
        ]

    def forward(self, template, parts):
        return sum(self.scores(template, parts))


def penalty(critic, template, parts):
    parts = parts.detach().requires_grad_()
    (gradient,) = torch.autograd.grad(critic(template, parts).sum(), parts, create_graph=True)
    return (torch.sqrt(gradient.flatten(1).square().sum(1) + 1e-4) - 1) ** 2


def critic_loss(generator, critic, groups, lambda_gp=1.0):
    """A group is a template, its real parts [shapes, leaves, 1000, 3], z and alpha."""
    losses = []
    for template, real, z, alpha in groups:
        with torch.no_grad():
            fake = generator(template, z)
        alpha = alpha[:, None, None, None]
        mixed = alpha * real + (1 - alpha) * fake
        losses.append(critic(template, fake) - critic(template, real) + lambda_gp * penalty(critic, template, mixed))
    return torch.cat(losses).mean()


def generator_loss(generator, critic, groups):
    return -torch.cat([critic(template, generator(template, z)) for template, _, z, _ in groups]).mean()


class FpdPointNet(nn.Module):
    def __init__(self):
        super().__init__()
        widths = (3, 64, 64, 64, 128, 1024)
        for n in range(1, 6):
            self.add_module(f"conv{n}", nn.Conv1d(widths[n - 1], widths[n], 1))
            self.add_module(f"bn{n}", nn.BatchNorm1d(widths[n]))

    def forward(self, points):
        x = points.mT
        for n in range(1, 6):
            x = getattr(self, f"bn{n}")(getattr(self, f"conv{n}")(x)).relu()
        return x.max(2).values
