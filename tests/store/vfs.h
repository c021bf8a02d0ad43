/*
 * A SQLite VFS over the real files, whose disk can fill, fail and lose power.
 *
 * - Any thread may call these functions. A fault affects every database in the process.
 * - Writes and truncations are lost unless their file was synced. Creating, renaming and removing a
 *   file are never lost.
 */
#ifndef TESTS_STORE_VFS_H
#define TESTS_STORE_VFS_H

#include <stdbool.h>
#include <stddef.h>

/* Makes this SQLite's default VFS, with a healthy disk. Call it while no store is open. */
void vfs_install(void);

/* Gives SQLite its own VFS back. Every store must be closed. */
void vfs_remove(void);

enum vfs_fault {
    VFS_FULL,        /* writes fail as on a full disk */
    VFS_WRITE_ERROR, /* writes fail with an I/O error */
    VFS_WRITE_LANDS, /* writes report an I/O error, but their bytes are stored */
    VFS_SYNC_ERROR,  /* syncs fail, and the writes stay unsynced */
    VFS_READ_ERROR,  /* reads fail */
    VFS_FAULT_COUNT
};

#define VFS_ALWAYS ((size_t)-1)

/* Lets `after` operations of the fault's sort succeed, and then fails `count` of them. */
void vfs_fail(enum vfs_fault fault, size_t after, size_t count);

/* Ends every fault, and turns the power on. After a loss of power, close the store first. */
void vfs_heal(void);

/* Which of the unsynced writes a loss of power keeps. Any other number seeds a random choice. */
enum { VFS_KEEP_NONE, VFS_KEEP_ALL };

/* Undoes unsynced writes. From then on, all reading and writing fails until vfs_heal. */
void vfs_lose_power(unsigned keep);

/* Loses power in place of a later write, truncation or sync. `after` of those succeed first. */
void vfs_lose_power_after(size_t after, unsigned keep);

bool vfs_has_power(void);

/* These have been counted since vfs_install. */
struct vfs_counts {
    size_t reads;
    size_t writes;
    size_t syncs;
    size_t shared_memory_locks;
};

struct vfs_counts vfs_counts(void);

#endif
