"""Everything longer than `./dev test`. `nox -l` lists the sessions."""

from pathlib import Path

import nox

nox.options.default_venv_backend = "uv|virtualenv"

#: The release that the figures in the docs are measured on.
TORCH = "2.16.0"
RELEASES = (
    "2.2.2", "2.3.1", "2.4.1", "2.5.1", "2.6.0", "2.7.1", "2.8.0", "2.9.1", "2.10.0", "2.11.0",
    "2.12.1", "2.13.0", "2.14.1", "2.15.0", "2.16.0",
)  # fmt: skip

# The Python and the packages that each recorder needs. Caffe2 last shipped inside old torch wheels.
RECORDERS = {
    "mindspore": ("3.11", "mindspore==2.10.0 numpy==2.4.6"),
    "caffe2": ("3.8", "torch==1.8.1 numpy==1.23.5 protobuf==3.20.3 future==1.0.0 six==1.17.0"),
    "tensorflow": ("3.11", "tensorflow-cpu==2.22.0 numpy==2.4.6"),
    "optax": ("3.11", "optax==0.2.9 jax==0.10.2 jaxlib==0.10.2 numpy==2.4.6"),
}


def select_python(torch: str) -> str:
    """Return the Python for release `torch`. Releases before 2.15 have no build for 3.15."""
    return "3.15" if int(torch.split(".")[1]) >= 15 else "3.12"


def install(session: nox.Session, *more: str, torch: str = TORCH) -> None:
    """Set UV_TORCH_BACKEND=cpu, or PIP_EXTRA_INDEX_URL, to be spared a CUDA build."""
    numpy = "numpy<2" if torch.startswith("2.2.") else "numpy"
    session.install(f"torch=={torch}", numpy, "setuptools", "--editable", ".[test,lint]", *more)


@nox.session
def tests(session: nox.Session) -> None:
    """The harness's own tests, and the gate as pytest items."""
    install(session)
    session.run("pytest", "-n", "auto", "-m", "not slow", *session.posargs)


@nox.session(default=False)
def slow(session: nox.Session) -> None:
    """The tests that make whole runs."""
    install(session)
    session.run("pytest", "-n", "auto", "-m", "slow", *session.posargs)


@nox.session
def lint(session: nox.Session) -> None:
    """ruff, on all code."""
    project = nox.project.load_toml("pyproject.toml")["project"]
    session.install(*project["optional-dependencies"]["lint"])
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")


@nox.session
def types(session: nox.Session) -> None:
    """mypy and import-linter, on the source."""
    install(session)
    session.run("mypy")
    session.run("lint-imports", "--no-cache")


@nox.session
def docs(session: nox.Session) -> None:
    """The manual, in build/manual. A broken link fails it."""
    session.install("mkdocs==1.6.1")
    session.run("mkdocs", "build")


@nox.session
def build(session: nox.Session) -> None:
    """Installed from a wheel, and from a git URL, it runs elsewhere and leaves torch alone."""
    session.install("build", f"torch=={TORCH}")
    checkout, folder = Path.cwd(), Path(session.create_tmp()).resolve()
    session.run("python", "-m", "build", "--outdir", folder)
    torch = next(Path(session.bin).resolve().parent.rglob("site-packages/torch/version.py"))
    installed_at = torch.stat().st_ctime_ns
    session.chdir(folder)
    for source in (max(folder.glob("*.whl")), f"optimcheck @ git+{checkout.as_uri()}"):
        session.install("--force-reinstall", "--no-deps", str(source))
        session.install(str(source))
        session.run("optimcheck", "run", "Adam", "--html", "report.html")
        if torch.stat().st_ctime_ns != installed_at:
            session.error("installing optimcheck replaced torch")


@nox.session(default=False)
@nox.parametrize(
    "python,torch", [nox.param(select_python(torch), torch, id=torch) for torch in RELEASES]
)
def release(session: nox.Session, torch: str) -> None:
    """The gate is green on this release, and the known defects are as recorded."""
    install(session, torch=torch)
    session.run("pytest", "tests/releases", "tests/conformance/test_cat.py", *session.posargs)


@nox.session(default=False, name="python")
@nox.parametrize(
    "python,pins",
    [
        nox.param(
            "3.12", ["torch==2.2.2", "numpy<2", "pytest==7.3.2", "pytest-xdist==3.3.1"], id="oldest"
        ),
        nox.param("3.15", [f"torch=={TORCH}"], id="newest"),
    ],
)
def on_python(session: nox.Session, pins: list[str]) -> None:
    """The gate is green, from a wheel, at both ends of the range of Python, torch and pytest."""
    session.install(*pins, ".")
    session.chdir(session.create_tmp())
    session.run("optimcheck", "-n", "2", *session.posargs)


@nox.session(default=False)
@nox.parametrize("rules", ["cuda", "mps", "unknown"])
def stand_in(session: nox.Session, rules: str) -> None:
    """The whole gate, on a stand-in GPU that follows a real one's rules."""
    install(session)
    environment = {"PYTHONPATH": "tests/stand_in_gpu", "STAND_IN_GPU_RULES": rules}
    session.run("optimcheck", "--device", "gpu", "-n", "auto", *session.posargs, env=environment)


@nox.session(default=False)
def libraries(session: nox.Session) -> None:
    """Published optimizers, pinned: their defects are found, and their variants are named."""
    install(session)
    session.install("--no-deps", "--requirement", "tests/libraries/requirements.txt")
    session.run("pytest", "tests/libraries", *session.posargs)
    # An older release, for the defects that the pinned one has mended.
    older = Path(session.create_tmp()).resolve()
    session.install("--no-deps", "--upgrade", "--target", str(older), "pytorch-optimizer==3.10.1")
    rows = ("tests/libraries/test_defects.py", "-k", "pytorch_optimizer")
    session.run("pytest", *rows, env={"PYTHONPATH": str(older)})


@nox.session(default=False, python="3.12")  # the faulty releases have no builds for 3.15
def bugs(session: nox.Session) -> None:
    """How many publicly reported bugs are found, on the releases that had them."""
    install(session, "uv")
    session.run("python", "benchmarks/bugs/measure.py", *session.posargs)


@nox.session(default=False)
def browser(session: nox.Session) -> None:
    """The HTML report, in a Chromium from PATH or else in Playwright's own."""
    session.install("pytest", "playwright", "jinja2", "rich", "packaging", "numpy", "tomlkit")
    session.install("--no-deps", "--editable", ".")
    session.run("pytest", "tests/browser", *session.posargs)


@nox.session(default=False)
@nox.parametrize(
    "python,framework",
    [nox.param(python, name, id=name) for name, (python, _) in RECORDERS.items()],
)
def recordings(session: nox.Session, framework: str) -> None:
    """Record, from the real framework, the trajectories that the ports are held to."""
    session.install(*RECORDERS[framework][1].split())
    session.run("python", f"tests/reference_impls/recordings/record_{framework}.py")
