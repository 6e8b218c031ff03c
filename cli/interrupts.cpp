#include "cli/terminal.hpp"

#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <thread>

#include "tubula/io/files/staging.hpp"

namespace tubula::cli {
namespace {

sem_t interrupted;
std::atomic<int> caught_signal = 0;
std::atomic<bool> may_finish = false;
std::atomic<bool> should_finish = false;

void pass_on(int signal) {
  if (signal != SIGHUP && may_finish && !should_finish.exchange(true)) return;
  caught_signal = signal;
  sem_post(&interrupted);
}

void end_once_interrupted() {
  while (sem_wait(&interrupted) != 0) {
  }
  abandon_staging();
  // A shell stops a loop only if the program died of the signal. The first process of a container cannot.
  const int signal = caught_signal;
  std::signal(signal, SIG_DFL);
  std::raise(signal);
  _exit(128 + signal);
}

}  // namespace

void finish_when_interrupted() {
  may_finish = true;
}

bool is_asked_to_finish() {
  return should_finish;
}

void clean_up_when_interrupted() {
  sem_init(&interrupted, 0, 0);
  std::thread(end_once_interrupted).detach();
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action {};
    sigaction(signal, nullptr, &action);
    // As under nohup, or in a script's background job.
    if (action.sa_handler == SIG_IGN) continue;
    action.sa_handler = pass_on;
    action.sa_flags = SA_RESTART;
    sigaction(signal, &action, nullptr);
  }
}

}  // namespace tubula::cli
