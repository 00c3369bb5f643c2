#include "base/arena.h"

#include "base/bits.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { SMALL_ALIGNMENT = 8 };

/* Chunks double, because clearing a large one is much of a small launch's time. */
enum { FIRST_CHUNK = 8 * 1024, CHUNK_BYTES = 256 * 1024, HUGE_PAGE = 2 << 20 };

/* Under AddressSanitizer each object is an allocation of its own. The sanitizer then sees where it
 * ends, and a test can make any one fail. */
#if defined(__SANITIZE_ADDRESS__)
#define KEEPS_OBJECTS_APART
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define KEEPS_OBJECTS_APART
#endif
#endif

#ifdef KEEPS_OBJECTS_APART
#include <sanitizer/asan_interface.h>
#endif

struct chunk {
    struct chunk *next;
    char *start;
    size_t bytes;
};

static size_t padding(const char *pointer, size_t alignment) {
    return (size_t)(-(uintptr_t)pointer & (alignment - 1));
}

static _Noreturn void run_out(struct arena *arena) {
    error_no_memory(arena->trap->error);
    trap_jump(arena->trap);
}

static char *add_chunk(struct arena *arena, size_t bytes, size_t alignment) {
    struct chunk *chunk = calloc(1, sizeof *chunk + alignment + bytes);
    if (!chunk)
        run_out(arena);
    chunk->next = arena->chunks;
    arena->chunks = chunk;
    chunk->bytes = bytes;
    chunk->start = (char *)(chunk + 1) + padding((char *)(chunk + 1), alignment);
    return chunk->start;
}

/* A large chip's state is spread over more pages than the host's TLB holds. */
static void refill(struct arena *arena, size_t bytes) {
    bool is_huge = !arena->is_sparse && arena->small_bytes >= HUGE_PAGE / 2;
    size_t larger = arena->chunk_bytes ? 2 * arena->chunk_bytes : FIRST_CHUNK;
    arena->chunk_bytes =
        is_huge ? (size_t)2 * HUGE_PAGE : min_u64(max_u64(larger, bytes), CHUNK_BYTES);
    arena->next = add_chunk(arena, arena->chunk_bytes, is_huge ? HUGE_PAGE : HOST_LINE);
    arena->left = arena->chunk_bytes;
    arena->small_bytes += arena->chunk_bytes;
    if (is_huge)
        (void)madvise(arena->next, arena->chunk_bytes, MADV_HUGEPAGE);
}

void *arena_allocate(struct arena *arena, size_t count, size_t size) {
    if (size && count > SIZE_MAX / 2 / size)
        run_out(arena);
    size_t bytes = count * size;
    size_t alignment = bytes >= HOST_LINE ? HOST_LINE : SMALL_ALIGNMENT;
#ifdef KEEPS_OBJECTS_APART
    char *object = add_chunk(arena, bytes, alignment), *first = (char *)(arena->chunks + 1);
    ASAN_POISON_MEMORY_REGION(first, bytes + alignment);
    ASAN_UNPOISON_MEMORY_REGION(object, bytes);
    return object;
#endif
    if (bytes > CHUNK_BYTES / 4)
        return add_chunk(arena, bytes, alignment);

    size_t skip = padding(arena->next, alignment);
    if (!arena->next || skip + bytes > arena->left) {
        refill(arena, bytes);
        skip = 0;
    }
    char *start = arena->next + skip;
    arena->next = start + bytes;
    arena->left -= skip + bytes;
    return start;
}

/* Linux gives such pages back as zeros. */
void arena_zero(void *object, size_t bytes) {
    size_t head = padding(object, HUGE_PAGE);
    size_t middle = bytes > head ? (bytes - head) / HUGE_PAGE * HUGE_PAGE : 0;
    if (middle && madvise((char *)object + head, middle, MADV_DONTNEED) == 0) {
        memset(object, 0, head);
        memset((char *)object + head + middle, 0, bytes - head - middle);
        return;
    }
    memset(object, 0, bytes);
}

char *arena_copy_text(struct arena *arena, const char *text, size_t length) {
    char *copy = arena_allocate(arena, length + 1, 1);
    memcpy(copy, text, length);
    return copy;
}

char *arena_format(struct arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = arena_allocate(arena, size, 1);
    va_start(arguments, format);
    (void)vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

void *arena_make_room(struct arena *arena, void *items, uint32_t count, uint32_t *capacity,
                      size_t size) {
    if (count < *capacity)
        return items;
    if (count > UINT32_MAX / 2)
        run_out(arena);
    uint32_t larger = count ? 2 * count : 8;
    void *moved = arena_allocate(arena, larger, size);
    if (count)
        memcpy(moved, items, count * size);
    *capacity = larger;
    return moved;
}

void arena_visit(const struct arena *arena, void (*visit)(void *, void *, size_t), void *context) {
    for (const struct chunk *chunk = arena->chunks; chunk; chunk = chunk->next)
        visit(context, chunk->start, chunk->bytes);
}

void arena_rewind(struct arena *arena, const struct arena *earlier) {
    while (arena->chunks != earlier->chunks) {
        struct chunk *next = arena->chunks->next;
        free(arena->chunks);
        arena->chunks = next;
    }
    *arena = *earlier;
}

void arena_release(struct arena *arena) {
    arena_rewind(arena, &(struct arena){.trap = arena->trap, .is_sparse = arena->is_sparse});
}
