/*
 * It reads the program headers of the loaded ELF files, and opens no file.
 */
#include "io/code_identity.h"

#include <link.h>

struct code_search {
    uintptr_t address;
    struct code_identity *identity;
};

static struct span segment_of(const struct dl_phdr_info *file, size_t index)
{
    uintptr_t start = file->dlpi_addr + file->dlpi_phdr[index].p_vaddr;
    return (struct span){(const void *)start, /* NOLINT(*no-int-to-ptr) */
                         file->dlpi_phdr[index].p_filesz};
}

/* Leaves `build` as it is if the notes have no build id. */
static void find_build_id(struct span notes, size_t alignment, struct span *build)
{
    ElfW(Nhdr) note;
    while (notes.bytes && notes.size >= sizeof note) {
        memcpy(&note, notes.bytes, sizeof note);
        if (note.n_namesz > notes.size || note.n_descsz > notes.size)
            return;
        size_t start = size_round_up(sizeof note + note.n_namesz, alignment);
        if (start + note.n_descsz > notes.size)
            return;
        const char *bytes = notes.bytes;
        if (note.n_type == NT_GNU_BUILD_ID && note.n_descsz > 0 && note.n_namesz == sizeof "GNU" &&
            memcmp(bytes + sizeof note, "GNU", sizeof "GNU") == 0)
            *build = (struct span){bytes + start, note.n_descsz};
        notes =
            span_from(notes, size_min(size_round_up(start + note.n_descsz, alignment), notes.size));
    }
}

static int search_file(struct dl_phdr_info *file, size_t size, void *user)
{
    (void)size;
    const struct code_search *search = user;
    struct span build = {0};
    for (size_t i = 0; i < file->dlpi_phnum; i++) {
        struct span segment = segment_of(file, i);
        if (file->dlpi_phdr[i].p_type == PT_LOAD &&
            search->address - (uintptr_t)segment.bytes < segment.size)
            build = segment;
    }
    if (build.size == 0)
        return 0;
    for (size_t i = 0; i < file->dlpi_phnum; i++)
        if (file->dlpi_phdr[i].p_type == PT_NOTE)
            find_build_id(segment_of(file, i), file->dlpi_phdr[i].p_align == 8 ? 8 : 4, &build);
    *search->identity = (struct code_identity){build, search->address - file->dlpi_addr};
    return 1;
}

bool tai_code_identify(uintptr_t address, struct code_identity *identity)
{
    return dl_iterate_phdr(search_file, &(struct code_search){address, identity}) != 0;
}
