/* Memory that is released all at once. Running out raises the arena's trap. */
#pragma once

#include "base/trap.h"

struct arena {
    struct trap *trap;
    struct chunk *chunks;
    char *next;
    size_t left, chunk_bytes;
    size_t small_bytes; /* of the chunks that small objects have filled */
    bool is_sparse;     /* much of it may never be touched, so huge pages would be a waste */
};

/* Zeroed; aligned to a host cache line when at least that large. */
void *arena_allocate(struct arena *arena, size_t count, size_t size);
char *arena_copy_text(struct arena *arena, const char *text, size_t length);
char *arena_format(struct arena *arena, const char *format, ...) PRINTF_LIKE(2);
void arena_release(struct arena *arena);

/* Calls `visit(context, start, bytes)` for all of its memory, in use or not. */
void arena_visit(const struct arena *arena, void (*visit)(void *, void *, size_t), void *context);

/* Frees what it has taken from the host since `earlier` was copied from it. The caller must put
 * back the bytes that arena_visit showed then, as those yet to be handed out must be zero. */
void arena_rewind(struct arena *arena, const struct arena *earlier);

/* Like memset, but a large table's pages go back to the host until they are next touched. */
void arena_zero(void *object, size_t bytes);

#define NEW(arena, type, count) ((type *)arena_allocate(arena, count, sizeof(type)))

/* A growing array. PUSH gives a pointer to a new last item, and may move the others. */
#define VECTOR(type)              \
    struct {                      \
        type *items;              \
        uint32_t count, capacity; \
    }
#define PUSH(arena, vector)                                                                      \
    ((vector).items = arena_make_room(arena, (vector).items, (vector).count, &(vector).capacity, \
                                      sizeof(__typeof__(*(vector).items))),                      \
     &(vector).items[(vector).count++])

void *arena_make_room(struct arena *arena, void *items, uint32_t count, uint32_t *capacity,
                      size_t size);

/* Recycles objects of one size, so that a run stops allocating once it has warmed up. A returned
 * object loses its first pointer's worth of bytes; a recycled one is not zeroed. */
struct pool {
    struct arena *arena;
    size_t size;
    struct spare {
        struct spare *next;
    } __attribute__((may_alias)) * spares;
};

static inline void *pool_take(struct pool *pool) {
    struct spare *spare = pool->spares;
    if (!spare)
        return arena_allocate(pool->arena, 1, pool->size);
    pool->spares = spare->next;
    __builtin_prefetch(pool->spares);
    return spare;
}

static inline void pool_return(struct pool *pool, void *object) {
    struct spare *spare = object;
    spare->next = pool->spares;
    pool->spares = spare;
}
