import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import worldtick as wt
from worldtick import gym
from worldtick._describe import describe
from worldtick.gym import GymModel


class Recorder(gymnasium.Env):
    """Draws its count of steps, always in the same memory. An episode has three."""

    observation_space = spaces.Discrete(1)

    def __init__(self, space, actions):
        self.action_space, self.actions = space, actions
        self.picture = np.zeros((5, 7, 3), np.uint8)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.picture[:] = 0, self.np_random.integers(256), 0
        return 0, {}

    def step(self, action):
        assert action in self.action_space
        self.actions.append(action)
        self.picture[..., 0] += 1
        return 0, 2.0, self.picture[0, 0, 0] == 3, False, {}

    def render(self):
        return self.picture


def action_for(space, held, kind=Recorder, step=None, **options):
    actions = []
    model = GymModel(lambda: kind(space, actions), **options)
    describe(model.info)
    assert set(held) <= set(model.info.keys)
    model.reset(wt.Start()).step(wt.Step(frames=1, keys=held, **step or {}))

    return actions[0]


CAR = spaces.Box(np.float32([-1, 0, 0]), np.float32([1, 1, 1]))
NESTED = spaces.Dict(attack=spaces.Discrete(2), camera=spaces.Box(-np.inf, np.inf, (2,)))


@pytest.mark.parametrize(
    ("space", "held", "action"),
    [
        (spaces.Discrete(4), "", 0),
        (spaces.Discrete(4), "3", 3),
        (spaces.Discrete(3, start=-1), "1", -1),
        (spaces.Discrete(500), "m", 36),
        (spaces.MultiBinary(3), "13", [1, 0, 1]),
        (spaces.MultiDiscrete([3, 2]), "23", [2, 1]),
        (CAR, "aw", [-1, 1, 0]),
        (spaces.Box(2, 3, (1, 1)), "", [[2]]),
        (NESTED, "1s", {"attack": 1, "camera": [0, -1]}),
        (spaces.Tuple([spaces.Discrete(2), spaces.Box(-2, 2)]), "d", (0, [2])),
    ],
)
def test_keys_come_from_the_action_space(space, held, action):
    np.testing.assert_equal(action_for(space, held), action)


def test_an_environments_own_keys_come_first():
    class Suggesting(Recorder):
        def get_keys_to_action(self):
            return {(): 1, (276,): 0, ("w",): 2, ("w", " "): 3}

    found = [
        action_for(spaces.Discrete(4), held, Suggesting) for held in ("", "a", "w", {"w", "space"})
    ]
    assert found == [1, 0, 2, 3]


def test_keys_are_remapped():
    assert action_for(spaces.Discrete(9), "wa", keys={"w+a": 5, "w": 1, "a": 2}) == 5
    assert action_for(spaces.Discrete(9), "", keys={"w": 1}, idle=7) == 7
    both = action_for(CAR, "wa", keys={"W": [0, 1, 0], "a": {0: -0.5}})
    assert both.tolist() == [-0.5, 1, 0]
    moved = {"mouse": [[4, 0]], "axes": [[0, 0, 0, 0, 0, 0.5]]}
    keys = {"mouse_x": {0: 1}, "right_trigger": {1: 0.5}}
    assert action_for(CAR, "", step=moved, keys=keys).tolist() == [1, 0.25, 0]


def test_episodes_follow_one_another_from_the_seed():
    actions = []
    model = GymModel(
        lambda: Recorder(spaces.Discrete(3), actions), keys={"a": 2}, idle="keep", max_rollouts=3
    )
    rollouts = [model.reset(wt.Start(seed=seed)) for seed in (4, 4, 5)]
    for rollout in rollouts:
        rollout.step(wt.Step(frames=1, keys="a"))
    step = wt.Step(frames=4)
    first, same, other = (rollout.step(step)[:, 0, 0] for rollout in rollouts)
    assert first[:, 0].tolist() == [2, 3, 0, 1]
    assert first.tolist() == same.tolist() != other.tolist()
    assert step.fields == {"reward": 6, "return": 2, "episode": 1}
    assert set(actions) == {2}


def test_the_command_line(monkeypatch):
    served = []
    monkeypatch.setattr(gym, "serve", served.append)
    gym._main(["Pendulum-v1", "--key", "a = -2", "--key", "mouse_x=0.1", "--env-arg", "g=3"])
    info = served[0].info
    assert (info.name, info.width, info.fps, info.mouse) == ("Pendulum-v1", 500, 30, True)
    assert info.keys == {"a": "Action -2"}
    gym._main(["CartPole-v1", "--key", "a=0", "--key", "d=1", "--idle", "keep"])
    assert [*served[1].info.unchecked] == ["controls:a"]
    assert gym._action("camera.0:1, attack:1") == {"camera.0": 1, "attack": 1}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("CartPol-v1", "Did you mean"),
        ("CartPole-v1 --key a=2", "a=2 is outside Discrete(2)"),
        ("CartPole-v1 --key a=0.5", "a=0.5 is outside"),
        ("CartPole-v1 --key a=left", "give one number"),
        ("CartPole-v1 --key a", "as NAME=VALUE"),
        ("Taxi-v4 --env-arg render_mode=ansi", "must give uint8 [height, width, 3]"),
    ],
)
def test_a_bad_command_line_says_why(arguments, message, capsys):
    with pytest.raises(SystemExit):
        gym._main(arguments.split())
    assert message in capsys.readouterr().err
