// The files that the library shares with sweep.
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "preload.h"

static const char *folder;

// It lies beside the library, since a program may clear its environment, and a launcher may pass on LD_PRELOAD alone.
__attribute__((constructor)) static void find_folder(void) {
    static char path[PATH_MAX];
    Dl_info library;
    const char *name = dladdr(path, &library) ? strrchr(library.dli_fname, '/') : NULL;
    if (name) (void)snprintf(path, sizeof path, "%.*s/run", (int)(name - library.dli_fname), library.dli_fname);
    folder = path;
}

bool path_in_folder(char *path, size_t room, const char *name) {
    if (!folder) find_folder();  // another library's constructor can come first
    return *folder && (size_t)snprintf(path, room, "%s/%s", folder, name) < room;
}

void *map_from_folder(const char *name, size_t *bytes) {
    char path[PATH_MAX];
    int file = path_in_folder(path, sizeof path, name) ? open(path, O_RDWR | O_CLOEXEC) : -1;
    if (file < 0) return NULL;
    struct stat info = {0};
    void *data = fstat(file, &info) ? MAP_FAILED : mmap(NULL, (size_t)info.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    if (data == MAP_FAILED) return NULL;
    *bytes = (size_t)info.st_size;
    return data;
}

static void report_no_room(void) {
    size_t bytes = 0;
    struct run_plan *plan = map_from_folder("plan", &bytes);
    if (!plan) return;
    plan->lacked_room = 1;
    munmap(plan, bytes);
}

// A write to a hole in a mapped file would kill the program if the disk were full.
bool reserve(const char *path, size_t at, size_t bytes) {
    int file = open(path, O_RDWR | O_CLOEXEC);
    bool has_room = file >= 0 && posix_fallocate(file, (off_t)at, (off_t)bytes) == 0;
    if (file >= 0) close(file);
    if (!has_room) report_no_room();
    return has_room;
}

void *map_file_with_holes(char path[PATH_MAX], const char *name, size_t bytes, size_t reserved_bytes) {
    if (!path_in_folder(path, PATH_MAX, name)) return NULL;
    int file = mkostemp(path, O_CLOEXEC);
    bool is_made = file >= 0 && reserve(path, 0, reserved_bytes) && ftruncate(file, (off_t)bytes) == 0;
    void *data = is_made ? mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0) : MAP_FAILED;
    if (file >= 0) close(file);
    if (data != MAP_FAILED) return data;
    report_no_room();
    return NULL;
}

void *map_new_file(const char *name, size_t bytes) {
    char path[PATH_MAX];
    return map_file_with_holes(path, name, bytes, bytes);
}

bool append(struct log *log, const void *record, size_t bytes) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    if (!log->file || sizeof *log->file + *log->file + bytes > LOG_BYTES) {
        if (log->file) munmap(log->file, LOG_BYTES);
        log->file = map_new_file(log->name, LOG_BYTES);
    }
    bool has_room = log->file != NULL;
    if (has_room) {
        memcpy((char *)(log->file + 1) + *log->file, record, bytes);
        *log->file += bytes;
    }
    pthread_mutex_unlock(&lock);
    return has_room;
}
