// A block that suits one launch may not suit the next, whose arguments differ. So a run that saves a launch
// also keeps, of the launches like it, those in which some word of the arguments is least or greatest.
#include <pthread.h>
#include <string.h>

#include "preload.h"

const char *argument_of(const struct launch *launch, void *function, size_t index, size_t *bytes) {
    size_t offset = 0;
    if (REAL(cuFuncGetParamInfo, function, index, &offset, bytes)) return NULL;
    const char *value = launch->parameters ? launch->parameters[index] : NULL;
    for (void **option = launch->extra; !value && option && *option; option += 2)
        if ((uintptr_t)option[0] == LAUNCH_PARAM_BUFFER_POINTER_AS_INT) value = (const char *)option[1] + offset;
    return value;
}

size_t pack_arguments(struct arguments *packed, const struct launch *launch) {
    struct kernel kernel = kernel_of(launch->handle);
    void *function = loaded_function(launch->handle, &kernel);
    size_t at = 0, bytes = 0;
    for (size_t i = 0; at < sizeof *packed; i++) {
        const char *value = argument_of(launch, function, i, &bytes);
        if (!value) break;
        if (bytes > sizeof *packed - at) bytes = sizeof *packed - at;
        memcpy((char *)packed + at, value, bytes);
        at += (bytes + 7) & ~(size_t)7;
    }
    return at / sizeof *packed->words;
}

static void compare_word(struct argument_ranges *all, const struct arguments *seen, uint64_t word) {
    uint64_t i = 0;
    while (i < all->count && all->ranges[i].word != word) i++;
    if (i == MOST_RANGES) return;
    struct argument_range *range = &all->ranges[i];
    if (i == all->count) range->word = word, range->least = range->greatest = all->first, all->count++;
    if (seen->words[word] < range->least.words[word]) range->least = *seen;
    if (seen->words[word] > range->greatest.words[word]) range->greatest = *seen;
}

void note_arguments(struct tally *tally, const struct launch *launch) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    struct arguments seen = {0};
    size_t words = pack_arguments(&seen, launch);
    pthread_mutex_lock(&lock);
    if (!tally->ranges) {
        tally->ranges = map_new_file("arguments-XXXXXX", sizeof *tally->ranges);
        if (tally->ranges) tally->ranges->key = tally->row->key, tally->ranges->first = seen;
    }
    for (size_t word = 0; tally->ranges && word < words; word++)
        if (seen.words[word] != tally->ranges->first.words[word]) compare_word(tally->ranges, &seen, word);
    pthread_mutex_unlock(&lock);
}
