#pragma once

// Once the interpreter exits, it unwinds any daemon thread that asks for the GIL. Through nanobind's guards
// that aborts the process, so here such a thread sleeps until the end instead, as it does from Python 3.14.

#include <cxxabi.h>
#include <nanobind/nanobind.h>
#include <unistd.h>

namespace tubula::python {

template <class Work>
void sleep_if_exiting(const Work& work) {
  try {
    work();
  } catch (const abi::__forced_unwind&) {
    for (;;) pause();
  }
}

/// Other threads run while it lives.
class ReleasedGil {
 public:
  ReleasedGil() = default;
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;
  ~ReleasedGil() {
    sleep_if_exiting([this] { PyEval_RestoreThread(state_); });
  }

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

/// Calls Python from code that runs without the GIL.
template <class Work>
void with_gil(const Work& work) {
  struct Held {
    PyGILState_STATE state{};
    ~Held() { PyGILState_Release(state); }
  } held;
  sleep_if_exiting([&] {
    held.state = PyGILState_Ensure();
    work();
  });
}

}  // namespace tubula::python
