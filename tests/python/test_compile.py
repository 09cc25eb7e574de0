"""tenon.compile reaches the fuser, and suits Python. tests/ops has its properties."""

import numpy as np
import pytest
import tenon

X = np.random.default_rng(0).normal(size=(200, 300))


def test_a_decorated_function_keeps_its_name_and_takes_anything():
    @tenon.compile
    def gaussian(x, *, width=1.0):
        """A bell."""
        return {"total": tenon.sum(tenon.exp(-x * x / width), -1), "width": width}

    assert (gaussian.__name__, gaussian.__doc__) == ("gaussian", "A bell.")
    for width in (1.0, 3.0):
        found = gaussian(X, width=width)
        assert found["width"] == width
        np.testing.assert_allclose(found["total"], np.exp(-X * X / width).sum(-1))


def test_a_temporary_that_no_memory_could_hold_is_never_made():
    row = tenon.ones(1 << 22)
    corner = tenon.compile(lambda: (row[:, None] + row)[:2, :2] * 2)
    assert corner().tolist() == [[4, 4], [4, 4]]


def test_a_method_sees_its_object_change():
    class Spring:
        stiffness = 2.0

        @tenon.compile
        def step(self, x):
            x[1:] -= self.stiffness * x[:-1]

    spring, x = Spring(), np.ones(3)
    spring.step(x)
    spring.stiffness = 1.0
    spring.step(x)
    assert x.tolist() == [1, -2, 0]


def test_arrays_that_numpy_changes_in_between_are_seen():
    @tenon.compile
    def function(x):
        weights, total = np.zeros(3), x * 1
        for index in range(3):
            weights[index] = 1
            total = total + weights
        view = total.numpy()
        doubled = total * 2
        view[:] = 0
        return doubled + total

    assert function(np.zeros(3)).tolist() == [6, 4, 2]


STAGED = np.zeros(4)


def stage(value):
    STAGED[:] = value


def test_memory_that_numpy_shares_is_read_and_written_in_order():
    staged, own = tenon.asarray(STAGED), tenon.zeros(4, tenon.f64)
    holder = {"view": own.numpy()}

    def accumulate(x):
        for index in range(3):
            stage(index)
            x = x + staged
        return x

    def double_before(x):
        stage(1)
        doubled = x * 2
        stage(5)
        return doubled

    def publish(x):
        own[...] = x + 1
        return holder["view"].copy()

    assert tenon.compile(accumulate)(tenon.zeros(4)).tolist() == [3] * 4
    assert tenon.compile(double_before)(STAGED).tolist() == [2] * 4
    assert tenon.compile(publish)(tenon.ones(4)).tolist() == [2] * 4


def test_a_numpy_argument_is_fused_too():
    corner = tenon.compile(lambda row: (row[:, None] + row)[:2, :2] * 2)
    assert corner(np.ones(1 << 22)).tolist() == [[4, 4], [4, 4]]


def test_an_array_that_no_tensor_can_view_stays_as_it_is():
    @tenon.compile
    def double(x):
        x *= 2
        return x

    masked = np.ma.array([1.0, 2.0], mask=[0, 1])
    for x in [masked, np.ones(2, np.longdouble), np.ones(2, ">f8"), np.ones(2, "i1,f8")["f1"]]:
        assert double(x) is x
        assert x[0] == 2


def test_an_exception_passes_through_after_the_writes():
    @tenon.compile
    def function(x):
        x += 1
        raise KeyError(float(tenon.sum(x * 2)))

    x = np.zeros(4)
    with pytest.raises(KeyError, match="8"):
        function(x)
    assert x.tolist() == [1] * 4


def test_the_linalg_module_has_numpys_default_for_svd():
    assert tenon.linalg.svd(X)[2].shape == (300, 300)
    assert tenon.linalg.lstsq is tenon.lstsq
