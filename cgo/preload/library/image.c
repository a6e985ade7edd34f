// The driver is given no length with an image, so that is read from its content.
#include <elf.h>
#include <string.h>

#include "preload.h"

static const uint32_t FATBIN_MAGIC = 0xba55ed50;
static const char TILE_IR_MAGIC[] = "\177TileIR";

static size_t larger(size_t a, size_t b) { return a > b ? a : b; }

static size_t read_varint(const unsigned char *data, size_t *at) {
    size_t value = 0;
    for (unsigned shift = 0, more = 1; more && shift < 64; shift += 7, ++*at) value |= (size_t)(data[*at] & 0x7f) << shift, more = data[*at] & 0x80;
    return value;
}

// After its header come sections, each with a kind, a length, and if the kind's top bit is set an alignment. A kind of 0 ends them.
static size_t tile_ir_bytes(const unsigned char *data) {
    enum { HEADER_BYTES = 12, IS_ALIGNED = 0x80 };
    size_t at = HEADER_BYTES;
    for (unsigned kind = data[at++]; kind; kind = data[at++]) {
        size_t bytes = read_varint(data, &at), alignment = kind & IS_ALIGNED ? larger(1, read_varint(data, &at)) : 1;
        at = ((at + alignment - 1) / alignment * alignment) + bytes;
    }
    return at;
}

size_t image_bytes(const char *data) {
    if (strncmp(data, ELFMAG, SELFMAG) == 0) {
        const Elf64_Ehdr *header = (const Elf64_Ehdr *)data;
        const Elf64_Shdr *sections = (const Elf64_Shdr *)(data + header->e_shoff);
        size_t end = larger(header->e_shoff + (header->e_shnum * sizeof *sections), header->e_phoff + (header->e_phnum * sizeof(Elf64_Phdr)));
        for (size_t i = 0; i < header->e_shnum; i++)  // NVIDIA's own kinds of section may take no room in the file
            if (sections[i].sh_type == SHT_PROGBITS) end = larger(end, sections[i].sh_offset + sections[i].sh_size);
        return end;
    }
    if (strncmp(data, (const char *)&FATBIN_MAGIC, sizeof FATBIN_MAGIC) == 0) return 16 + ((const uint64_t *)data)[1];
    return strcmp(data, TILE_IR_MAGIC) == 0 ? tile_ir_bytes((const unsigned char *)data) : strlen(data);
}
