/* Runs `assign` on several threads. They last for one call, so there is no pool for a fork to
 * break, and they run no Python code. */
#include "binding/types/threads.h"

#include <time.h>

#include "binding/convert/arguments.h"
#include "binding/runtime/long_calls.h"

enum { SLICES_PER_THREAD = 4, MOST_THREADS = 256, PAUSES_PER_SECOND = 20 };

typedef struct {
    mb_assign_task *task;
    PyThread_type_lock running;
    uint8_t room[MB_SCRATCH_BUDGET];
} Worker;

/* On the heap, since at exit Python may end a daemon thread whose workers still use this. */
typedef struct {
    mb_assign_task task;
    uint8_t callers_room[MB_SCRATCH_BUDGET];
    size_t worker_count;
    Worker workers[];
} Team;

static void work(void *argument) {
    Worker *worker = argument;
    while (mb_assign_slice(worker->task, worker->room)) {
    }
    PyThread_release_lock(worker->running);
}

/* If a thread cannot start, the others do its share. */
static void start_workers(Team *team, size_t wanted) {
    while (team->worker_count < wanted) {
        Worker *worker = &team->workers[team->worker_count];
        worker->task = &team->task;
        worker->running = PyThread_allocate_lock();
        if (!worker->running) {
            return;
        }
        PyThread_acquire_lock(worker->running, WAIT_LOCK);
        if (PyThread_start_new_thread(work, worker) == PYTHREAD_INVALID_THREAD_ID) {
            PyThread_release_lock(worker->running);
            PyThread_free_lock(worker->running);
            return;
        }
        team->worker_count++;
    }
}

static void join_workers(Team *team) {
    PyThreadState *thread = PyEval_SaveThread();
    for (size_t i = 0; i < team->worker_count; i++) {
        PyThread_acquire_lock(team->workers[i].running, WAIT_LOCK);
        PyThread_release_lock(team->workers[i].running);
        PyThread_free_lock(team->workers[i].running);
    }
    PyEval_RestoreThread(thread);
}

/* Whether slices remain. Taking the GIL back can mean a wait, so it is not done for each slice. */
static bool work_for_a_while(Team *team) {
    PyThreadState *thread = PyEval_SaveThread();
    const clock_t start = clock();
    bool more = true;
    for (clock_t spent = 0; more && spent >= 0 && spent < CLOCKS_PER_SEC / PAUSES_PER_SECOND;
         spent = clock() - start) {
        more = mb_assign_slice(&team->task, team->callers_room);
    }
    PyEval_RestoreThread(thread);
    return more;
}

static long process_id(void) {
#ifdef HAVE_FORK
    return (long)getpid();
#else
    return 0;
#endif
}

static bool count_workers(PyObject *threads, size_t slices, size_t *workers) {
    size_t most = 1;
    bool read = true;
    if (slices >= (size_t)2 * SLICES_PER_THREAD) {
        PyObject *number =
            PyCallable_Check(threads) ? PyObject_CallNoArgs(threads) : Py_NewRef(threads);
        read = number && read_count(number, "threads", &most);
        Py_XDECREF(number);
    }
    most = MB_MIN(MB_MIN(most, slices / SLICES_PER_THREAD), (size_t)MOST_THREADS);
    *workers = most ? most - 1 : 0;
    return read;
}

static bool run_long_task(const ModuleState *state, mb_assign_task *task, PyObject *threads) {
    size_t workers;
    if (!count_workers(threads, task->slices, &workers)) {
        return false;
    }
    Team *team = mb_allocate_zeroed(sizeof *team + workers * sizeof(Worker), 1);
    if (!team) {
        return PyErr_NoMemory();
    }
    memcpy(&team->task, task, sizeof *task);
    start_workers(team, workers);
    bool interrupted = false;
    const long process = process_id();
    while (!interrupted && work_for_a_while(team)) {
        interrupted = !take_turns(state);
        if (team->worker_count && process_id() != process) {
            /* A signal handler forked. The child has no workers to finish their slices, so it
             * starts again alone. */
            team->worker_count = 0;
            atomic_store(&team->task.next_slice, 0);
        }
    }
    mb_assign_cancel(&team->task);
    if (team->worker_count) {
        join_workers(team);
    }
    memcpy(task, &team->task, sizeof *task);
    mb_free(team);
    return !interrupted;
}

bool run_task(const ModuleState *state, mb_assign_task *task, PyObject *threads) {
    mb_assign_start(task);
    if (task->slices > 1) {
        return run_long_task(state, task, threads);
    }
    mb_assign_slice(task, NULL);
    return true;
}
