# Sourced by the other scripts: installs ootd into .venv, and activates that.
# PYTHON names the interpreter that makes it. TORCH replaces the version of Torch that we test with.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

[[ -x $root/.venv/bin/pip ]] || "${PYTHON:-python3}" -m venv "$root/.venv"
source "$root/.venv/bin/activate"
export PYTHONPATH=$root${PYTHONPATH:+:$PYTHONPATH} # so that only native code needs a new install

sources=$(cd "$root" && find csrc cmake CMakeLists.txt pyproject.toml -type f -exec cksum {} + | sort)
if [[ ! -f $root/.venv/installed || $(<"$root/.venv/installed") != "$sources" ]]; then
  python -m pip install "${TORCH:-torch==2.13.0}"
  python -m pip install "$root[test]"
  echo "$sources" >"$root/.venv/installed"
fi
