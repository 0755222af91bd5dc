"""The models and inputs that people really pass."""

import dataclasses

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional as F
from torch.utils.checkpoint import checkpoint

import paragaussian as pg


def assert_same(report, expected, rtol=1e-5):
    for name in "forward", "backward", "saturated", "dead":
        np.testing.assert_allclose(getattr(report, name), getattr(expected, name), rtol, 1e-3)
    np.testing.assert_allclose(report.prediction.forward, expected.prediction.forward, rtol)


@pytest.mark.parametrize(
    "activation, spelling",
    [
        (nn.ReLU, F.relu),
        (nn.ReLU, torch.relu_),
        (nn.ReLU, nn.ReLU(inplace=True)),
        (nn.ReLU, lambda z: z.clamp(min=0)),
        (nn.ReLU, lambda z: z * (z > 0).float()),
        (nn.ReLU, lambda z: torch.where(z > 0, z, 0.0)),
        (nn.ReLU, lambda z: F.dropout(z.relu(), training=False).contiguous()),
        (nn.ReLU, lambda z: torch.dropout(z.relu(), 0.5, False)),
        (nn.SELU, lambda z: torch.alpha_dropout(F.selu(z), 0.5, train=False)),
        (nn.SELU, nn.Sequential(nn.SELU(), nn.AlphaDropout()).eval()),
        (nn.SELU, nn.Sequential(nn.SELU(), nn.FeatureAlphaDropout()).eval()),
        (lambda: nn.LeakyReLU(0.25), nn.RReLU(0.125, 0.375).eval()),
        (nn.SiLU, lambda z: z * torch.sigmoid(z)),
        (nn.GELU, lambda z: 0.5 * z * (1 + torch.erf(z / 2**0.5))),
        (nn.Tanh, lambda z: 1 - 2 / (1 + torch.exp(2 * z))),
        (lambda: nn.LeakyReLU(0.25), nn.PReLU()),
    ],
)
@pytest.mark.parametrize("shape", [(32, 64), (4, 8, 64), (64,)])
def test_every_spelling_of_a_shared_activation(mlp, custom, activation, spelling, shape):
    plain, x = mlp(2, activation=activation), torch.randn(shape)
    model = custom(
        lambda m, x: m.c(m.f(m.b(m.f(m.a(x))))), a=plain[0], b=plain[2], c=plain[4], f=spelling
    )
    report = pg.diagnose(model, x)
    assert report.names == ("a", "b", "c")
    assert_same(report, pg.diagnose(plain, x), rtol=1e-4)


def test_functional_layers_are_named_after_their_weights(custom, x):
    weights = {name: nn.Parameter(torch.randn(64, 64) / 8) for name in ("w1", "w2")}
    model = custom(lambda m, x: F.linear(F.linear(x, m.w1).tanh(), weight=m.w2), **weights)
    report = pg.diagnose(model, x)
    assert report.names == ("w1", "w2") and report.prediction


@dataclasses.dataclass
class Output:
    logits: torch.Tensor
    loss: None = None


@pytest.mark.parametrize(
    "wrap", [lambda y: (y, None), lambda y: {"y": [y], "class": y.argmax(1)}, Output]
)
def test_nested_outputs(mlp, custom, x, wrap):
    plain = mlp()
    assert_same(pg.diagnose(custom(lambda m, x: wrap(m.f(x)), f=plain), x), pg.diagnose(plain, x))


def test_a_hidden_output_withdraws_only_the_backward_prediction(mlp, custom, x):
    model = custom(lambda m, x: (h := m.f[:4](x), m.f[4:](h)), f=mlp())
    theory = pg.diagnose(model, x).prediction
    assert np.isfinite(theory.forward).all() and np.isnan(theory.backward).all()


def test_outputs_without_a_gradient(mlp, custom, x):
    report = pg.diagnose(custom(lambda m, x: m.f(x).argmax(1), f=mlp()), x)
    assert np.isnan(report.backward).all() and report.prediction and not report.flagged


def test_several_inputs_by_position_or_name(mlp, custom, x):
    plain = mlp()
    model = custom(lambda m, a, b, dim: m.f(torch.cat([a, b], dim)), f=plain)
    a, b = x.chunk(2, 1)
    for inputs in (a, b, 1), {"b": b, "a": a, "dim": 1}:
        assert_same(pg.diagnose(model, inputs), pg.diagnose(plain, x))


def test_numpy_inputs_flattened_images_and_a_softmax(mlp, x):
    plain = mlp()
    model = nn.Sequential(nn.Flatten(), plain, nn.LogSoftmax(1))
    report = pg.diagnose(model, x.double().numpy().reshape(-1, 8, 8))
    np.testing.assert_allclose(report.forward, pg.diagnose(plain, x).forward)
    assert report.prediction and not report.flagged


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64])
def test_other_precisions(mlp, x, dtype):
    model = mlp()
    expected = pg.diagnose(model, x)
    report = pg.diagnose(model.to(dtype), x.to(dtype))
    np.testing.assert_allclose(report.forward, expected.forward, rtol=0.03)
    np.testing.assert_allclose(report.backward, expected.backward, rtol=0.03)
    assert not report.flagged


@pytest.mark.parametrize("context", [torch.no_grad, torch.inference_mode])
def test_frozen_weights_and_disabled_gradients(mlp, x, context):
    torch.manual_seed(1)
    expected = pg.diagnose(mlp(), x)
    with context():
        torch.manual_seed(1)
        assert_same(pg.diagnose(mlp().requires_grad_(False), x.clone()), expected)
        assert not torch.is_grad_enabled()


def test_wrappers_that_change_nothing(mlp, custom, x):
    plain = mlp(3)
    expected = pg.diagnose(plain, x)
    saving = custom(lambda m, x: checkpoint(m.f, x, use_reentrant=False), f=plain)
    assert_same(pg.diagnose(saving, x), expected)
    nn.utils.parametrizations.weight_norm(plain[2])
    assert_same(pg.diagnose(plain, x), expected)


def test_a_compiled_model_is_not_compiled_again(mlp, x):
    plain, graphs = mlp(3), []
    expected = pg.diagnose(plain, x)
    plain[0].compile(backend=lambda graph, _: graphs.append(graph))
    compiled = torch.compile(plain, backend=lambda graph, _: graphs.append(graph))
    assert_same(pg.diagnose(compiled, x), expected)
    assert not graphs


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("wild", [torch.exp, torch.log, lambda z: z.relu() ** 2])
def test_wild_activations_are_flagged_without_warnings(mlp, custom, x, wild):
    model = mlp(12, activation=lambda: custom(lambda _, z: wild(z)))
    assert "NaN or infinite" in pg.diagnose(model, x).verdict


def _linear():
    return nn.Linear(64, 64)


def _zero_a_slice(h):
    h[:, :32].zero_()
    return h


def _add_in_place(m, x):
    h = m.a(x).relu()
    out = m.b(h)
    out += h
    return out.relu_()


@pytest.mark.parametrize(
    "run",
    [
        lambda m, x: m.b(x + m.a(x).relu()),
        lambda m, x: x + m.b(m.a(x).relu()),
        lambda m, x: (h := m.a(x)) + m.b(h.relu()),
        _add_in_place,
        lambda m, x: (m.a(x), m.b(x)),
        lambda m, x: m.a(x) * m.b(x).sigmoid(),
        lambda m, x: torch.cat([h := m.a(x), m.b(h.relu())]),
        lambda m, x: m.a(m.a(x).relu()),
        lambda m, x: m.b(m.a(x).softmax(1)),
        lambda m, x: m.b(m.a(x).T),
        lambda m, x: m.b((z := m.a(x)) / z.std()),
        lambda m, x: m.b(m.a(x) * torch.rand(64)),
        lambda m, x: m.b(F.dropout(m.a(x).relu())),
        lambda m, x: m.b(F.alpha_dropout(m.a(x), training=True)),
        lambda m, x: m.b(torch.dropout(m.a(x), 0.5, True)),
        lambda m, x: m.b(F.rrelu(m.a(x), training=True)),
        lambda m, x: m.b(_zero_a_slice(m.a(x))),
        lambda m, x: m.b(torch.from_numpy(m.a(x).detach().numpy())),
        lambda m, x: m.b((m.a(x) > 0).float()),
        lambda m, x: m.b(m.a(x).relu() @ m.a.weight),
    ],
)
def test_linear_layers_that_are_not_a_plain_stack_get_no_prediction(custom, x, run):
    report = pg.diagnose(custom(run, a=_linear(), b=_linear()), x)
    assert report.prediction is None and not report.flagged and "No prediction" in str(report)
    assert np.isfinite(report.forward).all()


def test_a_residual_sum_is_measured(custom, x):
    model = custom(_add_in_place, a=_linear(), b=_linear())
    h = model.a(x).relu()
    total = model.b(h) + h
    report = pg.diagnose(model, x)
    assert report.kinds == ("linear", "linear", "sum")
    assert report.forward[2] == pytest.approx(total.square().mean().sqrt().item())
    assert report.backward[2] ** 2 == pytest.approx((total > 0).double().mean().item())
    assert report.saturated[2] == (total <= 0).double().mean().item()


def _encoder():
    block = nn.TransformerEncoderLayer(16, 2, 32, batch_first=True)
    return nn.TransformerEncoder(block, 2)


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize(
    "build, inputs, kind",
    [
        (
            lambda: nn.Sequential(nn.Conv2d(3, 4, 3), nn.ReLU(True), nn.MaxPool2d(2)),
            [(2, 3, 8, 8)],
            "convolution",
        ),
        (
            lambda: nn.Sequential(_linear(), nn.BatchNorm1d(64), nn.ReLU(), _linear()),
            [(8, 64)],
            "normalisation",
        ),
        (
            lambda: nn.Sequential(_linear(), nn.LayerNorm(64), nn.ReLU(), _linear()),
            [(8, 64)],
            "normalisation",
        ),
        (lambda: nn.MultiheadAttention(16, 2), [(5, 2, 16)] * 3, "attention"),
        (_encoder, [(2, 5, 16)], "attention"),
        (lambda: nn.LSTM(16, 8, 2), [(5, 2, 16)], "recurrent"),
        (lambda: nn.GRUCell(16, 8), [(2, 16)], "recurrent"),
        (
            lambda: nn.Sequential(nn.Embedding(9, 8), nn.Flatten(), nn.Linear(24, 4)),
            None,
            "embedding",
        ),
    ],
)
def test_other_architectures_are_measured(build, inputs, kind, training):
    model = build().train(training)
    x = tuple(map(torch.randn, inputs)) if inputs else (torch.randint(9, (8, 3)),)
    report = pg.diagnose(model, x)
    assert kind in report.kinds and report.prediction is None and "No prediction" in str(report)
    assert (report.forward > 0).all() and (report.backward > 0).all()
    assert len(set(report.names)) == len(report.names)
    output = model(*x)  # with the same dropout, since the random state was put back
    output = output[0] if isinstance(output, tuple) else output
    assert report.forward[-1] == pytest.approx(output.square().mean().sqrt().item())


def test_bad_arguments_name_the_cause(mlp, x):
    for model, inputs, error, cause in [
        (torch.relu, x, TypeError, "nn.Module"),
        (nn.ReLU(), x, ValueError, "no layer"),
        (mlp(), x[:0], ValueError, "at least one input"),
        (mlp(), "text", ValueError, "tensor"),
        (mlp(), x * np.nan, ValueError, "NaN"),
    ]:
        with pytest.raises(error, match=cause):
            pg.diagnose(model, inputs)
    assert "input is zero" in pg.diagnose(mlp(), 0 * x).obstacle


def test_one_layer_alone(x):
    report = pg.diagnose(_linear(), x)
    assert report.names == ("Linear",) and report.prediction and not report.flagged
