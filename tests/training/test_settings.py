import pytest

from pt2pc_ray import InputError
from pt2pc_ray.config.files import read_settings
from pt2pc_ray.config.presets import layered, resolve
from pt2pc_ray.config.sweep import SweepConfig


def test_the_paper_recipe_is_as_published():
    config = resolve({"preset": "paper", "recipe": "paper"})
    assert (config.n_critic, config.lambda_gp, config.rate, config.critic_rate, config.batch_size) == (
        10,
        1,
        1e-4,
        1e-4,
        18,
    )
    assert not (config.he_init or config.average or config.warm_share or config.anchor or config.stretch)
    assert config.network["live_noise"] == 256


def test_options_override_the_file_which_overrides_the_preset():
    config = resolve(
        layered({"preset": "small", "minutes": 5, "seed": 1, "network": {"tree_width": 9}}, {"steps": 7, "seed": 2})
    )
    assert (config.steps, config.minutes, config.seed, config.network["tree_width"], config.network["part_points"]) == (
        7,
        None,
        2,
        9,
        128,
    )


@pytest.mark.parametrize(
    "text",
    [
        "rate: 1e-4\nn_critic: 3\n",
        "\ufeff# mine\r\nRate: 1E-4\r\nN-Critic: 3\r\nrecipe: FAST\r\n",
        '{\n\t"rate": 1e-4,\n\t"n critic": "3"\n}',
    ],
)
def test_configs_as_people_save_them(text, tmp_path):
    (file := tmp_path / "réglages 1.yaml").write_bytes(text.encode())
    assert resolve(read_settings(file)) == resolve({"rate": 0.0001, "n_critic": 3})


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_critics": 3}, "unknown key 'n_critics'. Did you mean 'n_critic'"),
        ({"network": {"decoder_widht": 3}}, "Did you mean 'decoder_width'"),
        ({"model": "pdgm"}, "Did you mean 'pdgn'"),
        ({"steps": 1, "minutes": 1}, "not both"),
        ({"rate": float("nan")}, "finite"),
        ({"model": "pointnet", "n_critic": 3}, "no effect on the model pointnet"),
        ({"model": "b-whole", "warm_share": 0.5}, "no effect"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        resolve(settings)


def test_a_key_set_twice_is_ambiguous(tmp_path):
    (file := tmp_path / "a.yaml").write_text("n_critic: 1\nn-critic: 2\n")
    with pytest.raises(InputError, match="set twice"):
        read_settings(file)


def test_lists_make_a_grid_and_ranges_are_drawn_from_a_seed():
    assert len(SweepConfig(space={"n_critic": [1, 5, 10], "lambda_gp": [1, 10]}).points(0)) == 6
    search = SweepConfig(
        space={"rate": {"low": "1e-5", "high": "1e-2", "log": True}, "n_critic": {"low": 1, "high": 3}}, trials=40
    )
    points = search.points(0)
    assert points == search.points(0) != search.points(1)
    assert {point["n_critic"] for point in points} == {1, 2, 3} and all(
        1e-5 <= point["rate"] <= 1e-2 for point in points
    )
