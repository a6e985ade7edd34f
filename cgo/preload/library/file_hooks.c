// The C library's calls that open, add, move, remove or run a file. Each passes straight through, except in a run of a proof.
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "files.h"
#include "preload.h"

// NOLINTBEGIN(bugprone-macro-parentheses): the macros take types and lists of parameters

struct file_hook {
    const char *name;
    void *hook;
    void *_Atomic next;  // what the program would have called
};

// The linker gathers the hooks' entries between these two.
extern struct file_hook first_entry[] __asm__("__start_sweep_file_hooks"), entries_end[] __asm__("__stop_sweep_file_hooks");
#define ENTRY(name) __attribute__((section("sweep_file_hooks"), used, aligned(8))) static struct file_hook entry_##name = {#name, (void *)hook_##name, NULL};

static void *next_of(struct file_hook *entry) {
    void *none = NULL;  // the first answer stays, since a later one may be the hook itself
    if (!entry->next) atomic_compare_exchange_strong(&entry->next, &none, dlsym(RTLD_NEXT, entry->name));
    return entry->next;
}

void *file_hook_named(const char *name) {
    for (const struct file_hook *entry = first_entry; entry < entries_end; entry++)
        if (strcmp(entry->name, name) == 0) return entry->hook;
    return NULL;
}

// Before glibc 2.34, libpthread has some of the calls too.
bool is_c_library(const char *path) { return strcmp(basename(path), "libc.so.6") == 0 || strcmp(basename(path), "libpthread.so.0") == 0; }

bool bind_file_hooks(void) {
    bool are_direct = true;
    Dl_info owner;
    for (struct file_hook *entry = first_entry; entry < entries_end; entry++)
        if (next_of(entry) && !(dladdr(entry->next, &owner) && is_c_library(owner.dli_fname))) are_direct = false;
    dlerror();  // a call that this C library lacks is no error of the program's
    return are_direct;
}

// The hooks have other names in C, since the headers define some of the calls inline, and say that no path is NULL.
#define FILE_HOOK(type, name, parameters)                                              \
    __attribute__((visibility("default"))) type hook_##name parameters __asm__(#name); \
    ENTRY(name)                                                                        \
    type hook_##name parameters

#define NEXT(name) ((__typeof__(&hook_##name))next_of(&entry_##name))

// The body of a hook. before and real may use call.
#define GUARDED(at, path, before, real, failure, opens)       \
    struct file_call call;                                    \
    if (begin_file_call(&call, at, path)) before;             \
    __auto_type result = may_call(&call) ? real : failure;    \
    end_file_call(&call, result != failure, opens);           \
    return result

// A call with 64 in its name is the same as the one without, on the 64-bit systems that CUDA has.
#define ALSO(name, other)                                                                                                  \
    __attribute__((visibility("default"))) __typeof__(hook_##name) hook_##other __asm__(#other) __attribute__((alias(#name))); \
    ENTRY(other)

#define MODE_AFTER(flags)                                                                            \
    ({                                                                                               \
        va_list rest;                                                                                \
        va_start(rest, flags);                                                                       \
        int mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, int) : 0;      \
        va_end(rest);                                                                                \
        mode;                                                                                        \
    })

FILE_HOOK(int, openat, (int at, const char *path, int flags, ...)) {
    GUARDED(at, path, before_opening(&call, flags), NEXT(openat)(at, call.path, flags, MODE_AFTER(flags)), -1, true);
}
FILE_HOOK(int, open, (const char *path, int flags, ...)) { return hook_openat(AT_FDCWD, path, flags, MODE_AFTER(flags)); }
FILE_HOOK(int, creat, (const char *path, int mode)) { return hook_openat(AT_FDCWD, path, O_WRONLY | O_CREAT | O_TRUNC, mode); }
FILE_HOOK(int, __open_2, (const char *path, int flags)) { return hook_openat(AT_FDCWD, path, flags, 0); }
FILE_HOOK(int, __openat_2, (int at, const char *path, int flags)) { return hook_openat(at, path, flags, 0); }
ALSO(openat, openat64) ALSO(open, open64) ALSO(creat, creat64) ALSO(__open_2, __open64_2) ALSO(__openat_2, __openat64_2)

static int flags_of(const char *mode) {
    int flags = *mode == 'w' ? O_CREAT | O_TRUNC : *mode == 'a' ? O_CREAT : 0;
    return flags | (flags || strchr(mode, '+') ? O_RDWR : O_RDONLY) | (strchr(mode, 'x') ? O_EXCL : 0);
}

FILE_HOOK(FILE *, fopen, (const char *path, const char *mode)) {
    GUARDED(AT_FDCWD, path, before_opening(&call, flags_of(mode)), NEXT(fopen)(call.path, mode), NULL, true);
}
FILE_HOOK(FILE *, freopen, (const char *path, const char *mode, FILE *file)) {
    GUARDED(AT_FDCWD, path, before_opening(&call, flags_of(mode)), NEXT(freopen)(call.path, mode, file), NULL, true);
}
FILE_HOOK(int, truncate, (const char *path, off_t bytes)) {
    GUARDED(AT_FDCWD, path, before_opening(&call, O_WRONLY), NEXT(truncate)(call.path, bytes), -1, false);
}
ALSO(fopen, fopen64) ALSO(freopen, freopen64) ALSO(truncate, truncate64)

// A file that has a copy must show the copy's size and number. Which of these calls the C library has depends on its version.

static int reading(int flags) { return flags & AT_SYMLINK_NOFOLLOW ? O_NOFOLLOW : O_RDONLY; }

FILE_HOOK(int, fstatat, (int at, const char *path, void *info, int flags)) {
    GUARDED(at, path, before_opening(&call, reading(flags)), (int)syscall(SYS_newfstatat, at, call.path, info, flags), -1, false);
}
FILE_HOOK(int, statx, (int at, const char *path, int flags, unsigned mask, void *info)) {
    GUARDED(at, path, before_opening(&call, reading(flags)), NEXT(statx)(at, call.path, flags, mask, info), -1, false);
}
FILE_HOOK(int, stat, (const char *path, void *info)) { return hook_fstatat(AT_FDCWD, path, info, 0); }
FILE_HOOK(int, lstat, (const char *path, void *info)) { return hook_fstatat(AT_FDCWD, path, info, AT_SYMLINK_NOFOLLOW); }
FILE_HOOK(int, __xstat, (__attribute__((unused)) int version, const char *path, void *info)) { return hook_stat(path, info); }
FILE_HOOK(int, __lxstat, (__attribute__((unused)) int version, const char *path, void *info)) { return hook_lstat(path, info); }
ALSO(fstatat, fstatat64) ALSO(stat, stat64) ALSO(lstat, lstat64) ALSO(__xstat, __xstat64) ALSO(__lxstat, __lxstat64)

FILE_HOOK(int, mkostemps, (char *path, int suffix, int flags)) {
    GUARDED(AT_FDCWD, path, before_making(&call), NEXT(mkostemps)(path, suffix, flags), -1, true);
}
FILE_HOOK(int, mkstemp, (char *path)) { return hook_mkostemps(path, 0, 0); }
FILE_HOOK(int, mkostemp, (char *path, int flags)) { return hook_mkostemps(path, 0, flags); }
FILE_HOOK(int, mkstemps, (char *path, int suffix)) { return hook_mkostemps(path, suffix, 0); }
ALSO(mkostemps, mkostemps64) ALSO(mkstemp, mkstemp64) ALSO(mkostemp, mkostemp64) ALSO(mkstemps, mkstemps64)

FILE_HOOK(char *, mkdtemp, (char *path)) { GUARDED(AT_FDCWD, path, before_making(&call), NEXT(mkdtemp)(path), NULL, false); }
FILE_HOOK(int, mkdirat, (int at, const char *path, int mode)) { GUARDED(at, path, before_making(&call), NEXT(mkdirat)(at, path, mode), -1, false); }
FILE_HOOK(int, symlinkat, (const char *target, int at, const char *path)) {
    GUARDED(at, path, before_making(&call), NEXT(symlinkat)(target, at, path), -1, false);
}
FILE_HOOK(int, linkat, (int from_at, const char *from, int at, const char *path, int flags)) {
    GUARDED(at, path, before_making(&call), NEXT(linkat)(from_at, from, at, path, flags), -1, false);
}
FILE_HOOK(int, mkdir, (const char *path, int mode)) { return hook_mkdirat(AT_FDCWD, path, mode); }
FILE_HOOK(int, symlink, (const char *target, const char *path)) { return hook_symlinkat(target, AT_FDCWD, path); }
FILE_HOOK(int, link, (const char *from, const char *path)) { return hook_linkat(AT_FDCWD, from, AT_FDCWD, path, 0); }

FILE_HOOK(int, unlinkat, (int at, const char *path, int flags)) { GUARDED(at, path, before_removing(&call), NEXT(unlinkat)(at, path, flags), -1, false); }
FILE_HOOK(int, remove, (const char *path)) { GUARDED(AT_FDCWD, path, before_removing(&call), NEXT(remove)(path), -1, false); }
FILE_HOOK(int, unlink, (const char *path)) { return hook_unlinkat(AT_FDCWD, path, 0); }
FILE_HOOK(int, rmdir, (const char *path)) { return hook_unlinkat(AT_FDCWD, path, AT_REMOVEDIR); }

FILE_HOOK(int, renameat, (int at, const char *path, int to_at, const char *to)) {
    GUARDED(at, path, before_renaming(&call, to_at, to), NEXT(renameat)(at, path, to_at, to), -1, false);
}
// An exchange of two names is refused as by a file system that lacks it.
FILE_HOOK(int, renameat2, (int at, const char *path, int to_at, const char *to, unsigned flags)) {
    GUARDED(at, path, flags & RENAME_EXCHANGE ? (void)(call.error = EINVAL) : before_renaming(&call, to_at, to),
            NEXT(renameat2)(at, path, to_at, to, flags), -1, false);
}
FILE_HOOK(int, rename, (const char *path, const char *to)) { return hook_renameat(AT_FDCWD, path, AT_FDCWD, to); }

// A program is listed before it starts. The C library's own calls of execve do not come here, so each caller has a hook.
#define STARTS(name, parameters, ...)                   \
    FILE_HOOK(int, name, parameters) {                  \
        list_program(PROGRAM_STARTING, path);           \
        int failure = NEXT(name)(__VA_ARGS__);          \
        if (failure) list_program(PROGRAM_SAFE, path);  \
        return failure;                                 \
    }
STARTS(execve, (const char *path, char **words, char **env), path, words, env)
STARTS(execvpe, (const char *path, char **words, char **env), path, words, env)
STARTS(posix_spawn, (int *pid, const char *path, void *files, void *flags, char **words, char **env), pid, path, files, flags, words, env)
STARTS(posix_spawnp, (int *pid, const char *path, void *files, void *flags, char **words, char **env), pid, path, files, flags, words, env)
FILE_HOOK(int, execveat, (int at, const char *name, char **words, char **env, int flags)) {
    char descriptor[32];
    (void)snprintf(descriptor, sizeof descriptor, "/dev/fd/%d", at);  // as the new program will find its name
    const char *path = name && *name ? name : descriptor;
    list_program(PROGRAM_STARTING, path);
    int failure = (int)syscall(SYS_execveat, at, name, words, env, flags);
    list_program(PROGRAM_SAFE, path);
    return failure;
}
FILE_HOOK(int, fexecve, (int file, char **words, char **env)) { return hook_execveat(file, "", words, env, AT_EMPTY_PATH); }
FILE_HOOK(int, execv, (const char *path, char **words)) { return hook_execve(path, words, environ); }
FILE_HOOK(int, execvp, (const char *path, char **words)) { return hook_execvpe(path, words, environ); }

#define STARTS_WITH_LIST(name, exec, env)                                     \
    FILE_HOOK(int, name, (const char *path, char *first, ...)) {              \
        va_list rest;                                                         \
        size_t count = 1;                                                     \
        va_start(rest, first);                                                \
        for (char *word = first; word; word = va_arg(rest, char *)) count++;  \
        va_end(rest);                                                         \
        char *words[count];                                                   \
        va_start(rest, first);                                                \
        for (size_t i = 0; i < count; i++) words[i] = i ? va_arg(rest, char *) : first; \
        char **environment = env;                                             \
        va_end(rest);                                                         \
        return exec(path, words, environment);                                \
    }
STARTS_WITH_LIST(execl, hook_execve, environ) STARTS_WITH_LIST(execlp, hook_execvpe, environ) STARTS_WITH_LIST(execle, hook_execve, va_arg(rest, char **))

FILE_HOOK(int, system, (const char *command)) { return list_program(PROGRAM_STARTING, "sh"), NEXT(system)(command); }
FILE_HOOK(FILE *, popen, (const char *command, const char *mode)) { return list_program(PROGRAM_STARTING, "sh"), NEXT(popen)(command, mode); }

// NOLINTEND(bugprone-macro-parentheses)
