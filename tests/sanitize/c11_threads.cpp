// The system's librdkafka uses C11's threads, which glibc serves without passing through the pthread
// functions that the sanitizers watch. These take the place of glibc's, and do pass through them.
#include <pthread.h>
#include <threads.h>

#include <cerrno>
#include <cstdint>
#include <memory>

namespace {

struct ThreadStart {
  thrd_start_t function;
  void* argument;
};

void* run_thread(void* start_pointer) {
  const ThreadStart start = *std::unique_ptr<ThreadStart>(static_cast<ThreadStart*>(start_pointer));
  const std::intptr_t result = start.function(start.argument);
  return reinterpret_cast<void*>(result);  // NOLINT(performance-no-int-to-ptr): as glibc carries it.
}

int c11_status(int code) {
  if (code == 0) return thrd_success;
  if (code == EBUSY) return thrd_busy;
  return code == ETIMEDOUT ? thrd_timedout : thrd_error;
}

// glibc's C11 types are its pthread types by another name.
pthread_mutex_t* native(mtx_t* mutex) {
  return reinterpret_cast<pthread_mutex_t*>(mutex);
}

pthread_cond_t* native(cnd_t* condition) {
  return reinterpret_cast<pthread_cond_t*>(condition);
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

int thrd_create(thrd_t* thread, thrd_start_t function, void* argument) {
  auto* const start = new ThreadStart{function, argument};
  const int code = pthread_create(thread, nullptr, run_thread, start);
  if (code != 0) delete start;
  return c11_status(code);
}

int thrd_join(thrd_t thread, int* result) {
  void* value = nullptr;
  const int code = pthread_join(thread, &value);
  if (result != nullptr) *result = static_cast<int>(reinterpret_cast<std::intptr_t>(value));
  return c11_status(code);
}

int thrd_detach(thrd_t thread) {
  return c11_status(pthread_detach(thread));
}

void call_once(once_flag* flag, void (*function)()) {
  pthread_once(reinterpret_cast<pthread_once_t*>(flag), function);
}

int mtx_init(mtx_t* mutex, int type) {
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  if ((type & mtx_recursive) != 0) pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
  return c11_status(pthread_mutex_init(native(mutex), &attributes));
}

int mtx_lock(mtx_t* mutex) {
  return c11_status(pthread_mutex_lock(native(mutex)));
}

int mtx_trylock(mtx_t* mutex) {
  return c11_status(pthread_mutex_trylock(native(mutex)));
}

int mtx_unlock(mtx_t* mutex) {
  return c11_status(pthread_mutex_unlock(native(mutex)));
}

void mtx_destroy(mtx_t* mutex) {
  pthread_mutex_destroy(native(mutex));
}

int cnd_init(cnd_t* condition) {
  return c11_status(pthread_cond_init(native(condition), nullptr));
}

int cnd_signal(cnd_t* condition) {
  return c11_status(pthread_cond_signal(native(condition)));
}

int cnd_broadcast(cnd_t* condition) {
  return c11_status(pthread_cond_broadcast(native(condition)));
}

int cnd_wait(cnd_t* condition, mtx_t* mutex) {
  return c11_status(pthread_cond_wait(native(condition), native(mutex)));
}

int cnd_timedwait(cnd_t* condition, mtx_t* mutex, const timespec* deadline) {
  return c11_status(pthread_cond_timedwait(native(condition), native(mutex), deadline));
}

void cnd_destroy(cnd_t* condition) {
  pthread_cond_destroy(native(condition));
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
