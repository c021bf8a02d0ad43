/*
 * tellask new: writes the files of template/, with @NAME@ replaced by the project's name.
 *
 * - It never overwrites. A folder that is not empty is refused, and a failure removes what was
 *   written.
 */
#include "../cli.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define TEMPLATES(X)                    \
    X(dockerignore, ".dockerignore")    \
    X(gitignore, ".gitignore")          \
    X(CMakeLists_txt, "CMakeLists.txt") \
    X(Containerfile, "Containerfile")   \
    X(README_md, "README.md")           \
    X(guestbook_c, "guestbook.c")       \
    X(guestbook_h, "guestbook.h")       \
    X(main_c, "main.c")                 \
    X(test_c, "test.c")                 \
    X(web_index_html, "web/index.html")

#define DECLARE(symbol, path) extern const unsigned char template_##symbol[];
#define ENTRY(symbol, path) {path, (const char *)template_##symbol},
TEMPLATES(DECLARE)

static const struct sample_file {
    const char *path;
    const char *text;
} templates[] = {TEMPLATES(ENTRY)};

enum { TEMPLATE_COUNT = sizeof templates / sizeof *templates, LONGEST_NAME = 64 };

/* Such a name needs no quoting in CMake, the shell or HTML, and is a valid image name. */
static bool is_good_name(const char *name)
{
    size_t size = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-_");
    return !name[size] && size <= LONGEST_NAME && name[0] >= 'a' && !strchr("-_", name[size - 1]);
}

static bool is_empty(const char *path)
{
    DIR *folder = opendir(path);
    if (!folder)
        return false;
    const struct dirent *entry;
    do
        entry = readdir(folder);
    while (entry && (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0));
    closedir(folder);
    return !entry;
}

static bool write_file(int folder, const struct sample_file *sample, const char *name)
{
    int descriptor = openat(folder, sample->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor < 0)
        return false;
    FILE *file = fdopen(descriptor, "w");
    bool is_written = file != NULL;
    if (file) {
        const char *text = sample->text;
        for (const char *mark; (mark = strstr(text, "@NAME@")); text = mark + strlen("@NAME@"))
            fprintf(file, "%.*s%s", (int)(mark - text), text, name);
        is_written = fputs(text, file) >= 0 && !ferror(file);
    }
    is_written = (file ? fclose(file) : close(descriptor)) == 0 && is_written;
    if (!is_written) {
        int cause = errno;
        unlinkat(folder, sample->path, 0);
        errno = cause;
    }
    return is_written;
}

static int fill(const char *path, const char *name)
{
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return print_error(EXIT_FAILED, "cannot open %s: %s", path, strerror(errno));

    size_t written = 0;
    bool has_web = mkdirat(folder, "web", 0777) == 0;
    while (has_web && written < TEMPLATE_COUNT && write_file(folder, &templates[written], name))
        written++;

    int status = EXIT_DONE;
    if (written < TEMPLATE_COUNT) {
        status = print_error(EXIT_FAILED, "cannot write %s/%s: %s", path,
                             has_web ? templates[written].path : "web", strerror(errno));
        while (written > 0)
            unlinkat(folder, templates[--written].path, 0);
        if (has_web)
            unlinkat(folder, "web", AT_REMOVEDIR);
    }
    close(folder);
    return status;
}

static int run_new(const struct invocation *invocation)
{
    char *path = invocation->operands[0];
    for (size_t size = strlen(path); size > 1 && path[size - 1] == '/';)
        path[--size] = '\0';
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    if (!is_good_name(name))
        return print_error(EXIT_USAGE,
                           "\"%s\" cannot name a project: use up to %d of a-z, 0-9, - and _, "
                           "beginning with a letter and ending with a letter or a digit",
                           name, LONGEST_NAME);

    bool is_new = mkdir(path, 0777) == 0;
    if (!is_new && errno != EEXIST)
        return print_error(EXIT_FAILED, "cannot make the folder %s: %s", path, strerror(errno));
    if (!is_new && !is_empty(path))
        return print_error(EXIT_FAILED, "%s exists, and is not an empty folder", path);

    int status = fill(path, name);
    if (status != EXIT_DONE && is_new)
        rmdir(path);
    if (status == EXIT_DONE)
        printf("Wrote the project %s. In its folder:\n\n"
               "  cmake -B build && cmake --build build && build/server --develop\n\n"
               "Its README.md has the rest.\n",
               name);
    return status;
}

const struct command new_command = {
    .name = "new",
    .operands = "NAME",
    .min = 1,
    .max = 1,
    .summary = "write a small project to start from",
    .details =
        "Makes the folder NAME, which may be a path, with an interface, a server, a page, a\n"
        "test and a Containerfile. It refuses a folder that has anything in it.\n",
    .run = run_new,
};
