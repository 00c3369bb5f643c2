#include "allocations.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stddef.h>

static uint64_t first_refused, last_refused; /* both 0 while none is to fail */
static _Atomic uint64_t asked, refused;
static _Atomic int64_t unfreed;

void allocations_fail_at(uint64_t n, bool for_good) {
    asked = refused = 0;
    unfreed = 0;
    first_refused = n;
    last_refused = for_good ? UINT64_MAX : n;
}

struct allocations allocations_recover(void) {
    first_refused = last_refused = 0;
    return (struct allocations){refused, unfreed};
}

static bool is_refused(void) {
    uint64_t number = ++asked;
    bool fails = number >= first_refused && number <= last_refused;
    refused += fails;
    return fails;
}

static void *counted(void *block) {
    unfreed += block != NULL;
    return block;
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names. */
void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *block, size_t size);
void __real_free(void *block);
int __real_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                          void *(*body)(void *), void *context);

void *__wrap_malloc(size_t size) {
    return is_refused() ? NULL : counted(__real_malloc(size));
}

void *__wrap_calloc(size_t count, size_t size) {
    return is_refused() ? NULL : counted(__real_calloc(count, size));
}

void *__wrap_realloc(void *block, size_t size) {
    if (is_refused())
        return NULL;
    return block ? __real_realloc(block, size) : counted(__real_realloc(NULL, size));
}

void __wrap_free(void *block) {
    unfreed -= block != NULL;
    __real_free(block);
}

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                          void *(*body)(void *), void *context) {
    return is_refused() ? EAGAIN : __real_pthread_create(thread, attributes, body, context);
}
/* NOLINTEND(bugprone-reserved-identifier) */
