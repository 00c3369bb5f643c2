#include "lua/trace_file.h"

#include <errno.h>
#include <lzma.h>
#include <stdlib.h>
#include <string.h>

/* `xz -9` needs 65 MiB. */
enum { XZ_MEMORY = 128 << 20 };
enum { XZ_FIRST_BYTE = 0xFD }; /* which UTF-8 never has */

struct reader {
    struct trace_text text;
    lzma_stream stream;
    bool has_ended;
    uint8_t input[1 << 16];
};

static const char *xz_problem(lzma_ret status) {
    switch (status) {
    case LZMA_OK:
    case LZMA_STREAM_END: return NULL;
    case LZMA_BUF_ERROR: return "the xz data is cut short";
    case LZMA_MEM_ERROR: return "the host is out of memory";
    case LZMA_MEMLIMIT_ERROR: return "the xz data needs more than 128 MiB to unpack";
    default: return "the xz data is corrupt";
    }
}

static const char *read_plain(struct trace_text *text, char *bytes, size_t *size) {
    *size = fread(bytes, 1, *size, text->file);
    return ferror(text->file) ? strerror(errno) : NULL;
}

static const char *read_xz(struct trace_text *text, char *bytes, size_t *size) {
    struct reader *reader = (struct reader *)text;
    lzma_stream *stream = &reader->stream;
    const char *problem = NULL;
    stream->next_out = (uint8_t *)bytes;
    stream->avail_out = *size;
    while (!problem && !reader->has_ended && stream->avail_out == *size) {
        if (!stream->avail_in) {
            stream->next_in = reader->input;
            stream->avail_in = sizeof reader->input;
            problem = read_plain(text, (char *)reader->input, &stream->avail_in);
        }
        lzma_ret status = lzma_code(stream, stream->avail_in ? LZMA_RUN : LZMA_FINISH);
        reader->has_ended = status == LZMA_STREAM_END;
        problem = problem ? problem : xz_problem(status);
    }
    *size -= stream->avail_out;
    return problem;
}

static void release(struct trace_text *text) {
    lzma_end(&((struct reader *)text)->stream);
    free(text);
}

struct trace_text *trace_text_open(FILE *file) {
    struct reader *reader = calloc(1, sizeof *reader);
    bool is_xz = ungetc(getc(file), file) == XZ_FIRST_BYTE;
    if (!reader ||
        (is_xz && lzma_stream_decoder(&reader->stream, XZ_MEMORY, LZMA_CONCATENATED) != LZMA_OK)) {
        free(reader);
        return NULL;
    }
    reader->text = (struct trace_text){is_xz ? read_xz : read_plain, release, file};
    return &reader->text;
}
