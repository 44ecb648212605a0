#include "cuda/current_device.h"
#include "cuda/launch.cuh"

namespace ootd {

CurrentDevice::CurrentDevice(int index) : index_(index) {
  check_cuda(cudaGetDevice(&before_));
  if (index_ != before_) check_cuda(cudaSetDevice(index_));
}

CurrentDevice::~CurrentDevice() {
  if (index_ != before_) cudaSetDevice(before_);
}

}  // namespace ootd
