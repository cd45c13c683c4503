"""Everything that decides what a training run computes, and where."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from pt2pc_ray.config.base import Settings

Word = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
Device = Annotated[Literal["auto", "cpu", "cuda"], Word]


class TrainConfig(Settings):
    """Defaults here are the paper's; presets and recipes override them."""

    model: Annotated[str, Word] = "pt2pc"
    """pt2pc, pt2pc-struct-only, b-part, b-whole, pdgn, pointnet or hierinsseg."""
    preset: Annotated[Literal["small", "paper"], Word] = "paper"
    """The size: by default paper with GPUs, small without."""
    recipe: Annotated[Literal["fast", "paper"], Word] = "fast"
    """How it is trained: fast (the default), or as published."""
    steps: PositiveInt | None = None
    """Budget in steps. A step is one critic update, or one supervised update."""
    minutes: PositiveFloat | None = None
    """Budget in minutes of training, in place of steps."""
    workers: PositiveInt = 1
    """Data-parallel workers: by default one a GPU, or one with all cores."""
    cpus_per_worker: PositiveInt = 1
    """Cores a worker: by default an equal share of a node's."""
    device: Device = "auto"
    """Where the workers compute."""
    batch_size: PositiveInt = 18
    """Shapes a step, over all workers."""
    seed: int = Field(0, ge=0, lt=2**32)
    """Seed of the weights, the batches and the noise."""
    n_critic: PositiveInt = 10
    """Critic updates for each generator update."""
    lambda_gp: NonNegativeFloat = 1.0
    """Weight of the gradient penalty."""
    rate: PositiveFloat = 1e-4
    """Adam's rate for the generator, or for a supervised network."""
    critic_rate: PositiveFloat = 1e-4
    """Adam's rate for the critic."""
    he_init: bool = False
    """Start from He initialisation, not PyTorch's default."""
    average: float = Field(0.0, ge=0, lt=1)
    """Decay of the moving average of weights that the run publishes; 0 publishes the latest."""
    warm_share: float = Field(0.0, ge=0, le=1)
    """Share of the budget that the warm start takes."""
    warm_rate: PositiveFloat = 2e-3
    """Adam's peak rate in the warm start."""
    warm_kl: NonNegativeFloat = 6e-4
    """Final weight of the warm start's KL term, which keeps its codes like the noise."""
    critic_head_start: NonNegativeInt = 0
    """Critic-only steps before the generator's first adversarial update."""
    anchor: NonNegativeFloat = 0.0
    """Weight of the warm-start loss beside the generator's adversarial loss."""
    stretch: float = Field(0.0, ge=0, lt=1)
    """Training shapes are scaled along each axis by up to this share."""
    network: dict[str, Any] = Field(default_factory=dict)
    """Network sizes, over the preset's."""
    validations: NonNegativeInt = 0
    """How many times, evenly over the budget, to log cheap scores on the validation split."""
    checkpoint_seconds: NonNegativeFloat = 60.0
    """Training time between checkpoints."""
    retries: NonNegativeInt = 5
    """Restarts after a lost worker or node, counted since the last checkpoint."""
    wait_seconds: NonNegativeFloat = 600.0
    """How long to wait for an autoscaling cluster to grow, or for a lost node's replacement."""


BUDGET = frozenset({"steps", "minutes"})
# These change where and how watchfully a run computes, so a resumed run may set them anew.
OPERATIONAL = frozenset(
    {"workers", "cpus_per_worker", "device", "validations", "checkpoint_seconds", "retries", "wait_seconds"}
)
# Trials that differ only in these can share a warm start.
ADVERSARIAL = frozenset({"n_critic", "lambda_gp", "rate", "critic_rate", "critic_head_start", "anchor"})
WARM = frozenset({"warm_share", "warm_rate", "warm_kl", "anchor"})
