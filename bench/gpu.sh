#!/usr/bin/env bash
# Builds the CUDA kernels, runs their tests plainly and under compute-sanitizer, trains on
# recorded steps and runs the benchmarks.
# Needs the CUDA toolkit, CMake, and a Python with a CUDA build of torch, pybind11, pytest and the
# package's other dependencies, but neither TextWorld nor a network.
# Arguments go to bench/run.py; PYTHON names the interpreter.
set -euo pipefail
cd "$(dirname "$0")/.."
python=$(command -v "${PYTHON:-python3}")

# Without this, the GPU tests would skip and the script would seem to pass.
"$python" -c 'import sys, torch; sys.exit(None if torch.cuda.is_available() else "torch sees no GPU")'
command -v compute-sanitizer >/dev/null || { echo "compute-sanitizer is not on PATH" >&2; exit 1; }

OOTD_CUDA=ON cmake -S . -B build/gpu -DCMAKE_CUDA_FLAGS=-lineinfo -DPython_EXECUTABLE="$python" \
  -Dpybind11_DIR="$("$python" -m pybind11 --cmakedir)"
cmake --build build/gpu --parallel "$(nproc)"

# A copy of the package, because a module left in the checkout would shadow later installs.
package=$(mktemp -d)
trap 'rm -rf "$package"' EXIT
cp -r ootd "$package"
cmake --install build/gpu --prefix "$package"
export PYTHONPATH=$package PYTHONSAFEPATH=1

tests=("$python" -m pytest -q -o pythonpath= --confcutdir python_tests/ops python_tests/ops)
"${tests[@]}" -k "cuda or gpu"
# Torch's cache would hide an overrun inside one of its large blocks. Graph capture needs the cache.
for tool in memcheck racecheck synccheck; do
  PYTORCH_NO_CUDA_MEMORY_CACHING=1 compute-sanitizer --tool "$tool" --error-exitcode 1 \
    --kernel-name kns=ootd "${tests[@]}" -k "(cuda and float64) or test_a_bad"
done

"$python" -m pytest -q -o "pythonpath=bench python_tests" python_tests/agent/test_agents_on_gpu.py

export PYTHONSAFEPATH=
"$python" bench/train_recorded.py --device cuda
"$python" bench/run.py --device cuda "$@"
