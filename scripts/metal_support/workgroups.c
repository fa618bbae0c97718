// Runs a grid of workgroups on one core. If a kernel has barriers, each of its threads is a fiber
// that runs until the next barrier and then lets the others catch up.

// The checked longjmp refuses to change stacks.
#undef _FORTIFY_SOURCE

#include <pmmintrin.h>
#include <setjmp.h>
#include <stdbool.h>
#include <stddef.h>
#include <ucontext.h>

enum { MAX_THREADS = 256, STACK_BYTES = 1 << 20, CACHE_LINE = 64 };

typedef void Kernel(void **buffers, const unsigned *sizes, const void *parameters, unsigned x,
                    unsigned y, unsigned thread);

static struct {
    Kernel *kernel;
    void **buffers;
    const unsigned *sizes;
    const void *parameters;
    unsigned x, y, thread;
} now;

// The odd size keeps the tops of the stacks from competing for one set of the cache.
static char stacks[MAX_THREADS][STACK_BYTES + 5 * CACHE_LINE];
static jmp_buf scheduler, fibers[MAX_THREADS];
static bool finished[MAX_THREADS];

static void run_thread(void) {
    now.kernel(now.buffers, now.sizes, now.parameters, now.x, now.y, now.thread);
}

// Switching with setjmp, unlike swapcontext, needs no system call.
void workgroup_barrier(void) {
    if (!_setjmp(fibers[now.thread])) _longjmp(scheduler, 1);
}

static void resume_fiber(void) {
    if (!_setjmp(scheduler)) _longjmp(fibers[now.thread], 1);
}

static void fiber_main(void) {
    for (;;) {
        workgroup_barrier();
        run_thread();
        finished[now.thread] = true;
    }
}

__attribute__((constructor)) static void start_fibers(void) {
    for (now.thread = 0; now.thread < MAX_THREADS; now.thread++) {
        ucontext_t context;
        getcontext(&context);
        context.uc_stack.ss_sp = stacks[now.thread];
        context.uc_stack.ss_size = sizeof stacks[0];
        context.uc_link = NULL;
        makecontext(&context, fiber_main, 0);
        if (!_setjmp(scheduler)) setcontext(&context);
    }
}

static void run_in_fibers(unsigned threads) {
    for (unsigned thread = 0; thread < threads; thread++) finished[thread] = false;
    for (unsigned running = threads; running;) {
        for (now.thread = 0; now.thread < threads; now.thread++) {
            if (finished[now.thread]) continue;
            resume_fiber();
            running -= finished[now.thread];
        }
    }
}

void dispatch(Kernel *kernel, void **buffers, const unsigned *sizes, const void *parameters,
              unsigned width, unsigned height, unsigned threads, bool has_barriers) {
    // Apple's GPUs flush subnormal numbers.
    unsigned modes = _mm_getcsr();
    _mm_setcsr(modes | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
    now.kernel = kernel;
    now.buffers = buffers;
    now.sizes = sizes;
    now.parameters = parameters;
    for (now.y = 0; now.y < height; now.y++) {
        for (now.x = 0; now.x < width; now.x++) {
            if (has_barriers) {
                run_in_fibers(threads);
            } else {
                for (now.thread = 0; now.thread < threads; now.thread++) run_thread();
            }
        }
    }
    _mm_setcsr(modes);
}
