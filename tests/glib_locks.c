/* GLib's locks are futexes, which ThreadSanitizer cannot see. Its build is linked with --wrap, so that these tell it.
 */
#include <glib.h>

void tsan_acquire(void *address) __asm__("__tsan_acquire");
void tsan_release(void *address) __asm__("__tsan_release");

#define WRAPPED(name, ...)                                                                                             \
    void real_##name(__VA_ARGS__) __asm__("__real_" #name);                                                            \
    void wrapped_##name(__VA_ARGS__) __asm__("__wrap_" #name);                                                         \
    void wrapped_##name(__VA_ARGS__)

WRAPPED(g_mutex_lock, GMutex *mutex)
{
    real_g_mutex_lock(mutex);
    tsan_acquire(mutex);
}

WRAPPED(g_mutex_unlock, GMutex *mutex)
{
    tsan_release(mutex);
    real_g_mutex_unlock(mutex);
}

WRAPPED(g_cond_wait, GCond *condition, GMutex *mutex)
{
    tsan_release(mutex);
    real_g_cond_wait(condition, mutex);
    tsan_acquire(mutex);
}

WRAPPED(g_atomic_rc_box_release_full, void *box, GDestroyNotify clear)
{
    tsan_release(box);
    tsan_acquire(box);
    real_g_atomic_rc_box_release_full(box, clear);
}
