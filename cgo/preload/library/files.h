// Between the C library's calls on files, in file_hooks.c, and what a run of a proof does about them, in files.c.
#pragma once
#include <limits.h>
#include <stdbool.h>

struct file_call {
    int at;
    const char *path;  // what the call is to use
    char copy[256];
    int journal;  // locked, or -1
    int error;    // why the call must not be made
    int earlier_errno;
    bool is_private, makes;
};

// A hook starts with this. If it is true, the hook goes on with one of the next four.
bool begin_file_call(struct file_call *call, int at, const char *path);
void before_opening(struct file_call *call, int flags);
void before_making(struct file_call *call);
void before_removing(struct file_call *call);
void before_renaming(struct file_call *call, int to_at, const char *to_path);
// Is false if the change could not be taken back, as on a full disk.
bool may_call(struct file_call *call);
// Ends every hook. opens says that the call may have made a new file, and not just a new name.
void end_file_call(struct file_call *call, bool succeeded, bool opens);
