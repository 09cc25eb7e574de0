"""What the array API asks of the module and of tensors, beyond the values of functions."""

import inspect
import pickle

import numpy as np
import pytest
import tenon


def test_every_function_has_a_signature_and_pickles():
    functions = [
        each
        for module in (tenon, tenon.linalg, tenon.fft)
        for each in vars(module).values()
        if isinstance(each, tenon.functions.Function)
    ]
    assert len(functions) > 300
    for function in functions:
        assert isinstance(inspect.signature(function), inspect.Signature)
        assert pickle.loads(pickle.dumps(function)) is function
    parameters = inspect.signature(tenon.ones(2).sum).parameters
    assert list(parameters) == ["axis", "keepdims", "dtype", "out"]
    assert parameters["keepdims"].default is False
    assert repr(tenon.fft.fft) == "<function tenon.fft>"
    assert "accumulate_into(" in tenon.accumulate_into.__doc__


def test_the_namespace_and_the_device():
    x = tenon.ones(2, device="cpu")
    assert x.__array_namespace__(api_version="2023.12") is tenon
    assert x.to_device(x.device).tolist() == [1, 1]
    info = tenon.__array_namespace_info__()
    assert list(info.dtypes(kind="real floating")) == ["float32", "float64"]
    assert info.default_dtypes()["real floating"] == tenon.asarray(1.0).dtype
    assert tenon.isdtype(tenon.bf16, ("bool", "real floating"))
    with pytest.raises(ValueError, match="unknown device"):
        tenon.zeros(2, device="cuda")
    with pytest.raises(ValueError, match=r"2019\.01"):
        x.__array_namespace__(api_version="2019.01")


def test_copy_is_honoured_or_refused():
    array = np.zeros((2, 3))
    for call in [tenon.asarray, tenon.from_dlpack, lambda x, copy: tenon.reshape(x, 6, copy=copy)]:
        for copy in [None, False, True]:
            assert np.shares_memory(call(array, copy=copy).numpy(), array) != bool(copy)
    for arguments in [([1],), (array, "f32"), (array.astype(">f8"),)]:
        with pytest.raises(ValueError, match="needs a copy"):
            tenon.asarray(*arguments, copy=False)
    with pytest.raises(ValueError, match="has no view"):
        tenon.reshape(array.T, 6, copy=False)


def test_results_have_names():
    x = np.diag([2.0, 3.0])
    assert tenon.linalg.svd(x).S.tolist() == [3, 2]
    assert tenon.linalg.slogdet(x).sign == 1
    assert tenon.unique_counts(x).counts.tolist() == [2, 1, 1]
    assert pickle.loads(pickle.dumps(tenon.topk(x, 1))).indices.tolist() == [[0], [1]]


@pytest.mark.parametrize("name", tenon.functions.METHODS)
def test_methods_are_numpys(name):
    array = np.array([[1.5, 0.0, -2.25], [3.0, 4.0, 0.5]])
    given = {"clip": (0, 1), "dot": (array.T,), "repeat": (2,), "swapaxes": (0, 1), "take": ([4],)}
    arguments = given.get(name, ())
    actual = getattr(tenon.asarray(array), name)(*arguments)
    np.testing.assert_allclose(actual, getattr(array, name)(*arguments), strict=True)


def test_numpys_functions_take_tensors_as_arrays():
    x = tenon.asarray([1.0, 2.0, 6.0])
    assert type(np.mean(x)) is np.float64
    assert np.sum(x, where=x > 1) == 8
    assert np.concatenate([x, x]).shape == (6,)
    assert round(x.std(), 1) == 2.2
    assert f"{x.mean():.2f} {x:.1f}" == "3.00 [1.0, 2.0, 6.0]"


def test_a_mask_of_no_axes():
    x = tenon.zeros(2)
    assert (x[tenon.asarray(True)].shape, x[tenon.asarray(False)].shape) == ((1, 2), (0, 2))
    x[tenon.asarray(True)] = 1
    x[tenon.asarray(False)] = 2
    assert x.tolist() == [1, 1]


def test_a_guard_forbids_copies_in_its_block():
    turned = tenon.ones((2, 3)).T
    with tenon.CopyGuard(allow_fallback=False), pytest.raises(tenon.CopyForbidden):
        turned.reshape(6)
    with tenon.CopyGuard() as guard:
        turned.reshape(6)
    assert (guard.copies, guard.bytes) == (1, 24)
    assert tenon.capability("dot_general", "bf16", output="f32").write_output == "native"


def test_a_generator_goes_on_from_a_saved_state():
    generator = tenon.Generator(5)
    state = generator.save()
    drawn = generator.normal(3).tolist()
    with pytest.raises(tenon.InvalidFile, match="cut off"):
        generator.restore(state[:-1])
    generator.restore(state)
    assert generator.normal(3).tolist() == drawn
