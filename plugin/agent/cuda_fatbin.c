#include "plugin/agent/cuda_fatbin.h"

#include <dlfcn.h>
#include <elf.h>
#include <sys/mman.h>

#include "plugin/agent/agent.h"

#define FATBIN_MAGIC UINT32_C(0xba55ed50)

enum {
    ENTRY_PTX = 1,
    ENTRY_CUBIN = 2,
    PACKED_WITH_LZ4 = 0x2000,
    PACKED_WITH_ZSTD = 0x8000,
    UNPACKED_LIMIT = 1 << 30,

    STT_CUDA_OBJECT = 13,
    STO_CUDA_MANAGED = 4,
    STO_CUDA_ENTRY = 0x10,
};

/* NVIDIA does not publish these two. They are as nvcc 12 and 13 write them. */
typedef struct fatbin_header {
    uint32_t magic;
    uint16_t version, header_size;
    uint64_t size;
} fatbin_header;

typedef struct fatbin_entry {
    uint16_t kind, version;
    uint32_t header_size;
    uint64_t size;
    uint32_t packed_size, unused[2], architecture, name_offset, name_size;
    uint64_t flags, reserved, unpacked_size;
} fatbin_entry;

typedef struct span {
    const uint8_t *bytes;
    size_t size;
} span;

static span part_of(span whole, uint64_t offset, uint64_t size)
{
    return offset <= whole.size && size <= whole.size - offset ? (span){whole.bytes + offset, size}
                                                               : (span){0};
}

static bool take(span from, uint64_t offset, void *out, size_t size)
{
    span part = part_of(from, offset, size);
    if (part.bytes)
        memcpy(out, part.bytes, size);
    return part.bytes;
}

static span string_at(span table, uint64_t offset)
{
    if (offset >= table.size)
        return (span){0};
    const uint8_t *start = table.bytes + offset;
    return (span){start, strnlen((const char *)start, table.size - offset)};
}

static bool starts_with(span text, const char *prefix)
{
    return text.size >= strlen(prefix) && memcmp(text.bytes, prefix, strlen(prefix)) == 0;
}

static void report(const fatbin_reader *reader, fatbin_symbol_kind kind, span name)
{
    if (name.size)
        reader->visit(reader->context, kind, (const char *)name.bytes, name.size);
}

static bool section_at(span file, const Elf64_Ehdr *header, size_t index, Elf64_Shdr *out)
{
    return index < header->e_shnum &&
           take(file, header->e_shoff + index * sizeof *out, out, sizeof *out);
}

static span contents_of(span file, const Elf64_Ehdr *header, size_t index)
{
    Elf64_Shdr section;
    return section_at(file, header, index, &section)
               ? part_of(file, section.sh_offset, section.sh_size)
               : (span){0};
}

/* Bank 3 has the program's `__constant__` variables; the other banks are the compiler's. */
static bool is_variable(span file, const Elf64_Ehdr *header, const Elf64_Sym *symbol)
{
    unsigned type = ELF64_ST_TYPE(symbol->st_info);
    Elf64_Shdr section;
    if ((type != STT_OBJECT && type != STT_CUDA_OBJECT) || !symbol->st_size ||
        !section_at(file, header, symbol->st_shndx, &section))
        return false;
    span name = string_at(contents_of(file, header, header->e_shstrndx), section.sh_name);
    return starts_with(name, ".nv.global") || starts_with(name, ".nv.constant3");
}

static bool read_cubin(const fatbin_reader *reader, span file)
{
    Elf64_Ehdr header;
    Elf64_Shdr table = {0};
    if (!starts_with(file, ELFMAG "\2") || !take(file, 0, &header, sizeof header))
        return false;
    for (size_t i = 0; table.sh_type != SHT_SYMTAB; i++)
        if (!section_at(file, &header, i, &table))
            return false;
    span symbols = part_of(file, table.sh_offset, table.sh_size);
    span names = contents_of(file, &header, table.sh_link);
    Elf64_Sym symbol;
    for (size_t at = 0; take(symbols, at, &symbol, sizeof symbol); at += sizeof symbol) {
        if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_other & STO_CUDA_ENTRY)
            report(reader, FATBIN_KERNEL, string_at(names, symbol.st_name));
        else if (is_variable(file, &header, &symbol))
            report(reader, symbol.st_other & STO_CUDA_MANAGED ? FATBIN_MANAGED : FATBIN_VARIABLE,
                   string_at(names, symbol.st_name));
    }
    return symbols.bytes && names.bytes;
}

/* Takes the next word from the front of a line. */
static span next_word(span *line)
{
    size_t start = 0;
    while (start < line->size && strchr(" \t\r", line->bytes[start]))
        start++;
    size_t end = start;
    while (end < line->size && !strchr(" \t\r", line->bytes[end]))
        end++;
    span word = {line->bytes + start, end - start};
    *line = (span){line->bytes + end, line->size - end};
    return word;
}

/* ".visible .entry NAME(" or ".global .attribute(.managed) .align 8 .b8 NAME[16];" */
static void read_declaration(const fatbin_reader *reader, span line)
{
    span word = next_word(&line);
    if (starts_with(word, ".visible") || starts_with(word, ".weak") || starts_with(word, ".common"))
        word = next_word(&line);
    fatbin_symbol_kind kind = starts_with(word, ".entry") ? FATBIN_KERNEL : FATBIN_VARIABLE;
    if (kind != FATBIN_KERNEL && !starts_with(word, ".global") && !starts_with(word, ".const"))
        return;
    while (word.size && strchr(".0123456789", *word.bytes)) {
        if (starts_with(word, ".texref") || starts_with(word, ".surfref"))
            return;
        kind = starts_with(word, ".attribute(.managed") ? FATBIN_MANAGED : kind;
        word = next_word(&line);
    }
    size_t length = 0;
    while (length < word.size && !strchr("([;=,", word.bytes[length]))
        length++;
    report(reader, kind, (span){word.bytes, length});
}

static bool read_ptx(const fatbin_reader *reader, span text)
{
    text = string_at(text, 0);
    if (!text.size || !memmem(text.bytes, text.size, ".version", strlen(".version")))
        return false;
    for (size_t at = 0; at < text.size;) {
        const uint8_t *end = memchr(text.bytes + at, '\n', text.size - at);
        size_t length = end ? (size_t)(end - text.bytes) - at : text.size - at;
        read_declaration(reader, (span){text.bytes + at, length});
        at += length + 1;
    }
    return true;
}

static size_t lz4_length(span in, size_t *at, size_t length)
{
    for (bool goes_on = length == 15; goes_on && *at < in.size;) {
        length += in.bytes[*at];
        goes_on = in.bytes[(*at)++] == 255;
    }
    return length;
}

/* LZ4's block format: literal bytes, then a repeat of earlier output, and so on. */
static size_t unpack_lz4(uint8_t *out, size_t room, span in)
{
    size_t done = 0;
    for (size_t at = 0; at < in.size;) {
        uint8_t token = in.bytes[at++];
        size_t length = lz4_length(in, &at, token >> 4);
        if (length > room - done || !take(in, at, out + done, length))
            return 0;
        at += length;
        done += length;
        if (in.size - at < 2)
            break;
        size_t distance = in.bytes[at] | (size_t)in.bytes[at + 1] << 8;
        at += 2;
        length = lz4_length(in, &at, token & 15) + 4;
        if (!distance || distance > done || length > room - done)
            return 0;
        /* A repeat may overlap its source, and then what can be copied at once keeps doubling. */
        for (size_t end = done + length; done < end; distance *= 2) {
            size_t step = distance < end - done ? distance : end - done;
            memcpy(out + done, out + done - distance, step);
            done += step;
        }
    }
    return done;
}

/* The library is open only briefly, since the program may want another version of it. */
static size_t unpack_zstd(fatbin_reader *reader, size_t room, span in)
{
    if (!reader->zstd)
        reader->zstd = dlopen("libzstd.so.1", RTLD_NOW | RTLD_LOCAL);
    size_t (*decompress)(void *, size_t, const void *, size_t) =
        reader->zstd ? dlsym(reader->zstd, "ZSTD_decompress") : NULL;
    (void)dlerror();
    size_t size = decompress ? decompress(reader->unpacked, room, in.bytes, in.size) : 0;
    return size <= room ? size : 0;
}

static span unpack(fatbin_reader *reader, const fatbin_entry *entry, span stored)
{
    if (!(entry->flags & (PACKED_WITH_LZ4 | PACKED_WITH_ZSTD)))
        return stored;
    size_t room = entry->unpacked_size;
    span packed = part_of(stored, 0, entry->packed_size);
    if (room > reader->room && reader->unpacked) {
        munmap(reader->unpacked, reader->room);
        reader->unpacked = NULL;
        reader->room = 0;
    }
    if (!room || room > UNPACKED_LIMIT || !agent_reserve(&reader->unpacked, &reader->room, room, 1))
        return (span){0};
    return (span){reader->unpacked, entry->flags & PACKED_WITH_LZ4
                                        ? unpack_lz4(reader->unpacked, room, packed)
                                        : unpack_zstd(reader, room, packed)};
}

/* One architecture stands for all. It is the newest, since an older one may lack some kernels. */
static bool read_entry(fatbin_reader *reader, span entries, unsigned kind)
{
    fatbin_entry entry, newest = {0};
    span newest_stored = {0};
    for (size_t at = 0; take(entries, at, &entry, sizeof entry);
         at += entry.header_size + entry.size) {
        span stored = part_of(entries, at + entry.header_size, entry.size);
        if (!stored.bytes || entry.header_size < sizeof entry)
            break;
        if (entry.kind == kind && entry.architecture >= newest.architecture) {
            newest = entry;
            newest_stored = stored;
        }
    }
    span code = unpack(reader, &newest, newest_stored);
    return kind == ENTRY_CUBIN ? read_cubin(reader, code) : read_ptx(reader, code);
}

size_t fatbin_size(const uint8_t *image, size_t limit)
{
    span all = {image, limit};
    fatbin_header header;
    /* The magic comes first, since an image of another kind may be shorter than the header. */
    if (!take(all, 0, &header.magic, sizeof header.magic) || header.magic != FATBIN_MAGIC ||
        !take(all, 0, &header, sizeof header) || header.header_size != sizeof header)
        return 0;
    return part_of(all, sizeof header, header.size).bytes ? sizeof header + header.size : 0;
}

bool fatbin_read(fatbin_reader *reader, const uint8_t *image, size_t size)
{
    size_t fat = fatbin_size(image, size);
    if (!fat)
        return read_cubin(reader, (span){image, size}) || read_ptx(reader, (span){image, size});
    span entries = {image + sizeof(fatbin_header), fat - sizeof(fatbin_header)};
    return read_entry(reader, entries, ENTRY_CUBIN) || read_entry(reader, entries, ENTRY_PTX);
}

void fatbin_reader_free(fatbin_reader *reader)
{
    if (reader->unpacked)
        munmap(reader->unpacked, reader->room);
    if (reader->zstd)
        dlclose(reader->zstd);
}
