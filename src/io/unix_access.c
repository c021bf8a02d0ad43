/*
 * Who may use a Unix socket: names of users and groups, and the permissions of an abstract socket.
 *
 * - The kernel checks nothing for an abstract socket. So the listener judges each peer as the
 *   kernel would for a socket file with that owner, group and mode.
 * - Any user can take an abstract name that is free. So a client checks who listens there.
 */
#include "base/buffer.h"
#include "base/span.h"
#include "io/socket.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <tellask/heap.h>
#include <unistd.h>

enum { MAX_ENTRY_BYTES = 16 * MIB };

/* Returns an errno value, which is ENOENT if there is no such name. */
static int look_up(const char *name, bool is_group, char *room, size_t size, uint32_t *id)
{
    struct group group;
    struct group *found_group = NULL;
    struct passwd user;
    struct passwd *found_user = NULL;
    int problem = is_group ? getgrnam_r(name, &group, room, size, &found_group)
                           : getpwnam_r(name, &user, room, size, &found_user);
    if (!found_group && !found_user)
        return problem ? problem : ENOENT;
    *id = found_group ? found_group->gr_gid : found_user->pw_uid;
    return 0;
}

static int find_id(const char *name, bool is_group, uint32_t *id, struct error *error)
{
    uint64_t number;
    if (tai_span_number(span_of(name), &number) && number < UINT32_MAX) {
        *id = (uint32_t)number;
        return TA_OK;
    }
    int problem = ERANGE;
    for (size_t size = 4 * KIB; problem == ERANGE && size <= MAX_ENTRY_BYTES; size *= 4) {
        char *room = ta_alloc(size);
        problem = room ? look_up(name, is_group, room, size, id) : ENOMEM;
        ta_free(room);
    }
    if (problem == ENOENT)
        return tai_error_set(error, TA_EINVAL, "there is no %s %s", is_group ? "group" : "user",
                             tai_quote(name, strlen(name)).text);
    errno = problem;
    return problem ? tai_system_error(error, "cannot look up a user or a group") : TA_OK;
}

int tai_unix_access_of(const struct address *address, struct unix_access *access,
                       struct error *error)
{
    *access = (struct unix_access){geteuid(), getegid(), address->mode};
    return address->group ? find_id(address->group, true, &access->group, error) : TA_OK;
}

static bool has_supplementary_group(int descriptor, uint32_t group)
{
    socklen_t size = 0;
    getsockopt(descriptor, SOL_SOCKET, SO_PEERGROUPS, &(gid_t){0}, &size);
    gid_t *groups = size > 0 ? ta_alloc(size) : NULL;
    bool has_group = false;
    if (groups && getsockopt(descriptor, SOL_SOCKET, SO_PEERGROUPS, groups, &size) == 0)
        for (size_t i = 0; i < size / sizeof *groups; i++)
            has_group |= groups[i] == group;
    ta_free(groups);
    return has_group;
}

static int read_credentials(int descriptor, struct ucred *peer, struct error *error)
{
    return getsockopt(descriptor, SOL_SOCKET, SO_PEERCRED, peer, &(socklen_t){sizeof *peer}) == 0
               ? TA_OK
               : tai_error_set(error, TA_EDENIED, "the peer's user is unknown: %s",
                               strerror(errno));
}

int tai_unix_access_check_caller(const struct unix_access *access, int descriptor,
                                 struct error *error)
{
    struct ucred peer;
    if (read_credentials(descriptor, &peer, error) != TA_OK)
        return TA_EDENIED;
    unsigned needed = S_IWOTH;
    if (peer.uid == access->owner)
        needed = S_IWUSR;
    else if (peer.gid == access->group || has_supplementary_group(descriptor, access->group))
        needed = S_IWGRP;
    if (peer.uid == 0 || (access->mode & needed))
        return TA_OK;
    return tai_error_set(error, TA_EDENIED,
                         "user %u may not use this abstract socket (options mode and group)",
                         (unsigned)peer.uid);
}

int tai_unix_access_check_listener(const char *owner, int descriptor, struct error *error)
{
    if (owner && strcmp(owner, "*") == 0)
        return TA_OK;
    struct ucred peer;
    uint32_t expected = geteuid();
    if ((owner && find_id(owner, false, &expected, error) != TA_OK) ||
        read_credentials(descriptor, &peer, error) != TA_OK)
        return error->view.code;
    if (peer.uid == 0 || peer.uid == expected)
        return TA_OK;
    return tai_error_set(error, TA_EDENIED,
                         "user %u listens at this abstract socket, and not user %u (option owner)",
                         (unsigned)peer.uid, (unsigned)expected);
}
