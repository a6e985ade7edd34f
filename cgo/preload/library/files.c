// Keeps the runs of a proof from changing the user's files. What such a run writes to a file that was there goes to a copy
// in sweep's folder. The names that it adds, moves or removes go into a journal, from which sweep puts them back.
#include "files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "preload.h"

// This file's own calls go through the hooks too.
static _Thread_local bool is_inside __attribute__((tls_model("initial-exec")));

enum { OWN_PATH_BYTES = 256 };

static bool is_private_run(void) {
    static _Atomic enum { UNKNOWN, NO, YES } answer;
    char path[OWN_PATH_BYTES];
    if (answer == UNKNOWN && path_in_folder(path, sizeof path, "files")) answer = access(path, F_OK) ? NO : YES;
    return answer == YES;
}

bool begin_file_call(struct file_call *call, int at, const char *path) {
    call->at = at, call->path = path, call->journal = -1, call->error = 0, call->makes = false, call->earlier_errno = errno;
    call->is_private = !is_inside && path && *path && is_private_run();
    if (call->is_private) is_inside = true;
    errno = call->earlier_errno;
    return call->is_private;
}

static bool fail(struct file_call *call) {
    call->error = errno ? errno : ENOSPC;
    return false;
}

// One change at a time among the run's threads and processes, or two that make the same file would not share it.
static bool lock_journal(struct file_call *call) {
    char path[OWN_PATH_BYTES];
    if (call->journal >= 0) return true;
    call->journal = path_in_folder(path, sizeof path, "files/journal") ? open(path, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;
    if (call->journal < 0) return fail(call);
    (void)TEMP_FAILURE_RETRY(flock(call->journal, LOCK_EX));
    return true;
}

static bool record(struct file_call *call, enum file_change change, const char *path, const char *other) {
    char letter = (char)change;
    struct iovec parts[] = {{&letter, 1}, {(void *)path, strlen(path) + 1}, {(void *)other, strlen(other) + 1}};
    return writev(call->journal, parts, 3) == (ssize_t)(1 + parts[1].iov_len + parts[2].iov_len) || fail(call);
}

static bool starts_with(const char *text, const char *start) { return strncmp(text, start, strlen(start)) == 0; }

// Is false for what is no file of the user's, and for a path that cannot be written out.
static bool users_path(char absolute[PATH_MAX], int at, const char *path) {
    char link[OWN_PATH_BYTES] = "/proc/self/cwd";
    if (at != AT_FDCWD) (void)snprintf(link, sizeof link, "/proc/self/fd/%d", at);
    ssize_t length = *path == '/' ? 0 : readlink(link, absolute, PATH_MAX - 1);
    if (length < 0 || snprintf(absolute + length, PATH_MAX - length, "%s%s", length > 1 ? "/" : "", path) >= PATH_MAX - length) return false;
    const char *others[] = {"/proc/", "/sys/", "/dev/fd/", "/dev/std", path_in_folder(link, sizeof link, "") ? link : "/proc/"};
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        if (starts_with(absolute, others[i])) return false;
    return true;
}

// A file's entry in sweep's folder is its copy, or a link if this run has made the file.
enum entry_kind { NO_ENTRY, COPIED, MADE_BY_RUN };

static enum entry_kind find_entry(char path[OWN_PATH_BYTES], const struct stat *file) {
    char name[64];
    struct stat entry;
    (void)snprintf(name, sizeof name, "files/%lx-%lx", (unsigned long)file->st_dev, (unsigned long)file->st_ino);
    if (!path_in_folder(path, OWN_PATH_BYTES, name) || lstat(path, &entry)) return NO_ENTRY;
    return S_ISLNK(entry.st_mode) ? MADE_BY_RUN : COPIED;
}

// The copy gets its name only once it is whole. With no source it is empty.
static bool copy_file(struct file_call *call, const char *source, const struct stat *info, const char *name) {
    char part[OWN_PATH_BYTES];
    int from = source ? open(source, O_RDONLY | O_CLOEXEC) : -1;
    int to = path_in_folder(part, sizeof part, "files/part-XXXXXX") ? mkostemp(part, O_CLOEXEC) : -1;
    ssize_t moved = to < 0 || (source && from < 0) ? -1 : source != NULL;
    while (moved > 0) moved = TEMP_FAILURE_RETRY(sendfile(to, from, NULL, 1 << 30));
    const struct timespec times[] = {info->st_atim, info->st_mtim};
    bool is_whole = (!moved && !fchmod(to, info->st_mode & ACCESSPERMS) && !futimens(to, times) && !rename(part, name)) || fail(call);
    if (from >= 0) close(from);
    if (to >= 0) close(to);
    return is_whole;
}

void before_making(struct file_call *call) { call->makes = lock_journal(call); }

void before_opening(struct file_call *call, int flags) {
    struct stat file;
    int follow = flags & O_NOFOLLOW ? AT_SYMLINK_NOFOLLOW : 0;
    bool writes = (flags & O_ACCMODE) != O_RDONLY || flags & O_TRUNC;
    bool is_missing = fstatat(call->at, call->path, &file, follow) != 0;
    if (is_missing ? !(flags & O_CREAT) : !S_ISREG(file.st_mode)) return;
    char absolute[PATH_MAX];
    bool changes = (is_missing || writes) && users_path(absolute, call->at, call->path);
    if (changes && !lock_journal(call)) return;
    if (is_missing && fstatat(call->at, call->path, &file, follow)) {  // another process may have come first
        call->makes = changes;
        return;
    }
    enum entry_kind entry = find_entry(call->copy, &file);
    bool needs_copy = entry == NO_ENTRY && changes && writes && !(flags & O_EXCL) && !faccessat(call->at, call->path, W_OK, AT_EACCESS);
    if (entry == COPIED || (needs_copy && copy_file(call, flags & O_TRUNC ? NULL : absolute, &file, call->copy))) call->path = call->copy;
}

static void keep(struct file_call *call, const char *path) {
    struct stat file;
    char other[PATH_MAX] = "";
    if (lstat(path, &file)) return;
    if (S_ISDIR(file.st_mode)) {
        (void)snprintf(other, sizeof other, "%o", file.st_mode & ALLPERMS);
        record(call, JOURNAL_REMOVED_FOLDER, path, other);
    } else if (S_ISLNK(file.st_mode) && readlink(path, other, sizeof other - 1) > 0) {
        record(call, JOURNAL_REMOVED_LINK, path, other);
    } else if (S_ISREG(file.st_mode) && find_entry(other, &file) != MADE_BY_RUN) {
        size_t length = strlen(other);
        (void)snprintf(other + length, sizeof other - length, "-kept-%ld", (long)lseek(call->journal, 0, SEEK_END));
        if (!link(path, other) || copy_file(call, path, &file, other)) record(call, JOURNAL_REMOVED_FILE, path, other);
    }
}

void before_removing(struct file_call *call) {
    char path[PATH_MAX];
    if (users_path(path, call->at, call->path) && lock_journal(call)) keep(call, path);
}

void before_renaming(struct file_call *call, int to_at, const char *to_path) {
    char from[PATH_MAX], to[PATH_MAX];
    struct stat file;
    if (!to_path || !users_path(from, call->at, call->path) || !users_path(to, to_at, to_path) || !lock_journal(call) || lstat(from, &file)) return;
    keep(call, to);
    record(call, JOURNAL_RENAMED, from, to);
}

bool may_call(struct file_call *call) {
    if (call->is_private) errno = call->earlier_errno;
    return !call->error;
}

// A file that was opened through a dangling link lies where that points.
static void note_made(struct file_call *call, bool follows_links) {
    char path[PATH_MAX], real[PATH_MAX], entry[OWN_PATH_BYTES];
    struct stat file;
    if (!users_path(path, call->at, call->path)) return;
    const char *made = follows_links && realpath(path, real) ? real : path;
    record(call, JOURNAL_MADE, made, "");
    if (!follows_links || lstat(made, &file)) return;
    if (find_entry(entry, &file) != NO_ENTRY) unlink(entry);  // its number was that of a file that is gone
    if (symlink("made", entry)) fail(call);
}

void end_file_call(struct file_call *call, bool succeeded, bool opens) {
    if (!call->is_private) return;
    int error = call->error ? call->error : errno;
    if (succeeded && call->makes) note_made(call, opens);
    if (call->journal >= 0) flock(call->journal, LOCK_UN), close(call->journal);  // a child may have the descriptor too
    is_inside = false, errno = error;
}
