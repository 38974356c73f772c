/* Where things are, as LLDB knows it. */
#include <cctype>
#include <climits>
#include <sstream>

#include "plugin/lldb/target.h"

namespace memsnap
{
namespace
{

const char *copy(ms_arena *arena, const char *string)
{
    const char *kept = ms_arena_string(arena, string ? string : "");
    if (!kept)
        throw std::bad_alloc();
    return kept;
}

ms_error *list_mappings(ms_target *target, ms_arena *arena, ms_mappings *out)
{
    return guarded([&]() -> ms_error * {
        /* GetMemoryRegions never returns if a stub gives one answer for every address. */
        lldb::SBProcess &process = Target::of(target).sb_process;
        lldb::SBMemoryRegionInfo region;
        for (uint64_t at = 0;
             at != LLDB_INVALID_ADDRESS && process.GetMemoryRegionInfo(at, region).Success() &&
             region.GetRegionEnd() > at;
             at = region.GetRegionEnd()) {
            if (!region.IsMapped())
                continue;
            const unsigned flags = (region.IsReadable() ? MS_READABLE : 0) |
                                   (region.IsWritable() ? MS_WRITABLE : 0) |
                                   (region.IsExecutable() ? MS_EXECUTABLE : 0);
            const ms_range range = {region.GetRegionBase(), region.GetRegionEnd()};
            /* In a core, LLDB calls the anonymous rest of a .bss after its module's segment. */
            const char *name = region.GetName();
            if (name && region.IsWritable() && ms_starts_with(name, "PT_LOAD["))
                name = "";
            if (range.start < range.end &&
                (!out->count || out->items[out->count - 1].range.end <= range.start))
                MS_TRY(append(out, ms_mapping{range, flags, copy(arena, name)}));
        }
        return nullptr;
    });
}

/* For a file with no build id, LLDB makes up a short one from a checksum. */
const char *build_id_of(const lldb::SBModule &module, ms_arena *arena)
{
    std::string hex;
    for (const char *c = module.GetUUIDString(); c && *c; c++)
        if (*c != '-')
            hex += static_cast<char>(tolower(*c));
    return hex.size() >= 16 ? copy(arena, hex.c_str()) : nullptr;
}

bool find_bias(lldb::SBTarget &target, lldb::SBModule &module, uint64_t *out)
{
    for (size_t i = 0; i < module.GetNumSections(); i++) {
        lldb::SBSection section = module.GetSectionAtIndex(i);
        const lldb::addr_t loaded = section.GetLoadAddress(target);
        if (loaded != LLDB_INVALID_ADDRESS) {
            *out = loaded - section.GetFileAddress();
            return true;
        }
    }
    return false;
}

ms_error *list_images(ms_target *target, ms_arena *arena, ms_images *out)
{
    return guarded([&]() -> ms_error * {
        lldb::SBTarget &sb_target = Target::of(target).sb_target;
        for (uint32_t i = 0, count = sb_target.GetNumModules(); i < count; i++) {
            lldb::SBModule module = sb_target.GetModuleAtIndex(i);
            char path[PATH_MAX] = "";
            ms_image image{};
            if (!module.GetFileSpec().GetPath(path, sizeof path) ||
                !find_bias(sb_target, module, &image.address))
                continue;
            image.path = copy(arena, path);
            image.build_id = build_id_of(module, arena);
            image.is_executable = i == 0;
            if (module.GetSymbolFileSpec().GetPath(path, sizeof path) &&
                strcmp(path, image.path) != 0)
                image.debug_path = copy(arena, path);
            MS_TRY(append(out, image));
        }
        return nullptr;
    });
}

ms_error *list_threads(ms_target *target, ms_thread_ids *out)
{
    return guarded([&]() -> ms_error * {
        lldb::SBProcess &process = Target::of(target).sb_process;
        for (uint32_t i = 0, count = process.GetNumThreads(); i < count; i++) {
            const lldb::SBThread thread = process.GetThreadAtIndex(i);
            MS_TRY(append(out, ms_thread_id{thread.GetIndexID(), thread.GetThreadID()}));
        }
        return nullptr;
    });
}

lldb::SBThread thread_of(ms_target *target, uint32_t number)
{
    Target &self = Target::of(target);
    return number == self.sb_thread.GetIndexID() ? self.sb_thread
                                                 : self.sb_process.GetThreadByIndexID(number);
}

ms_error *list_frames(ms_target *target, uint32_t number, size_t limit, ms_raw_frames *out)
{
    return guarded([&]() -> ms_error * {
        Target::of(target).prepare_to_unwind();
        lldb::SBThread thread = thread_of(target, number);
        for (auto i = static_cast<uint32_t>(out->count); i < limit; i++) {
            lldb::SBFrame frame = thread.GetFrameAtIndex(i);
            if (!frame.IsValid())
                break;
            const lldb::addr_t cfa = frame.GetCFA();
            MS_TRY(append(out, ms_raw_frame{frame.GetPC(), frame.GetSP(),
                                            cfa == LLDB_INVALID_ADDRESS ? 0 : cfa,
                                            frame.IsInlined(), frame.IsArtificial()}));
        }
        return nullptr;
    });
}

bool read_register(ms_target *target, uint32_t number, uint32_t index, const char *name,
                   uint64_t *out)
{
    bool found = false;
    guarded([&]() -> ms_error * {
        lldb::SBFrame frame = thread_of(target, number).GetFrameAtIndex(index);
        if (strcmp(name, "sp") == 0) {
            *out = frame.GetSP();
            found = frame.IsValid() && *out != LLDB_INVALID_ADDRESS;
        } else {
            /* Otherwise LLDB first searches all of its formatters, which takes far longer. */
            lldb::SBValue value = frame.FindRegister(name);
            value.SetPreferSyntheticValue(false);
            value.SetPreferDynamicValue(lldb::eNoDynamicValues);
            lldb::SBError error;
            /* A float in a vector register is in its low half. */
            *out = value.GetByteSize() > sizeof *out ? value.GetData().GetUnsignedInt64(error, 0)
                                                     : value.GetValueAsUnsigned(error);
            found = error.Success();
        }
        return nullptr;
    });
    return found;
}

lldb::SBFrame selected_frame(ms_target *target)
{
    return thread_of(target, target->thread).GetFrameAtIndex(target->frame);
}

const char *source_line(ms_target *target, ms_arena *arena)
{
    const char *line = nullptr;
    guarded([&]() -> ms_error * {
        const lldb::SBLineEntry entry = selected_frame(target).GetLineEntry();
        const char *file = entry.GetFileSpec().GetFilename();
        if (file && entry.GetLine())
            line = ms_arena_format(arena, "%s:%u", file, entry.GetLine());
        return nullptr;
    });
    return line;
}

/* LLDB lets `&$rsp` pass, and gives the address of a copy in its scratch memory. */
bool is_register(lldb::SBFrame &frame, std::string expression)
{
    expression.erase(0, expression.find_first_not_of("( "));
    expression.erase(expression.find_last_not_of(") ") + 1);
    return expression[0] == '$' && frame.FindRegister(expression.c_str() + 1).IsValid();
}

ms_error *evaluate(ms_target *target, const char *expression, ms_arena *arena, ms_evaluation *out)
{
    return guarded([&]() -> ms_error * {
        lldb::SBExpressionOptions options;
        options.SetIgnoreBreakpoints(true);
        options.SetAutoApplyFixIts(false);
        options.SetSuppressPersistentResult(true);
        /*
         * A computed result has an address too, in LLDB's scratch memory, but only an lvalue allows
         * `&`. Where that fails to compile nothing has run, so a call is never made twice.
         */
        lldb::SBFrame frame = selected_frame(target);
        const bool is_value = is_register(frame, expression);
        lldb::SBValue value;
        if (!is_value)
            value =
                frame.EvaluateExpression((std::string("&(") + expression + ")").c_str(), options);
        out->in_memory = !is_value && value.GetError().Success();
        if (out->in_memory) {
            out->address = value.GetValueAsUnsigned();
            value = value.Dereference();
        } else if (is_value || value.GetError().GetError() == lldb::eExpressionParseError) {
            value = frame.EvaluateExpression(expression, options);
        }
        if (const lldb::SBError error = value.GetError(); error.Fail()) {
            const char *message = error.GetCString();
            std::string reason = message ? message : "it has no value";
            reason.erase(reason.find_last_not_of('\n') + 1);
            return ms_fail("LLDB cannot evaluate it: %s", reason.c_str());
        }
        out->type = copy(arena, value.GetTypeName());
        out->size = value.GetByteSize();
        out->is_pointer = value.GetType().IsPointerType();
        out->value = value.GetValueAsUnsigned();
        return nullptr;
    });
}

/*
 * No API lists what LLDB has allocated for expressions, but its recent packets do:
 * `_M<size>,<mode>` is answered by an address. An allocation that has left that history stays an
 * ordinary mapping.
 */
ms_error *own_pages(ms_target *target, ms_ranges *out)
{
    Target &self = Target::of(target);
    if (self.is_in_callback || target->link == MS_LINK_CORE)
        return nullptr;
    return guarded([&]() -> ms_error * {
        std::istringstream history(
            command_output(self.sb_target.GetDebugger(), "process plugin packet history"));
        uint64_t size = 0;
        for (std::string line; std::getline(history, line);) {
            const size_t sent = line.find("send packet: $"), read = line.find("read packet: $");
            const size_t start = std::min(sent, read);
            if (!ms_starts_with(line.c_str(), "history[") || start == std::string::npos)
                continue;
            const char *packet = line.c_str() + start + strlen("send packet: $");
            char *end = nullptr;
            if (start == sent) {
                size = ms_starts_with(packet, "_M") ? strtoull(packet + 2, nullptr, 16) : 0;
            } else if (strstr(packet, ";reason:exec")) {
                out->count = 0; // the new program may map its own memory there
            } else if (const uint64_t address = strtoull(packet, &end, 16);
                       size && *packet != 'E' && *end == '#') {
                MS_TRY(ms_ranges_add(out, {address, ms_next_boundary(address + size - 1,
                                                                     MS_PAGE_SIZE, UINT64_MAX)}));
                size = 0;
            }
        }
        return nullptr;
    });
}

} // namespace

const ms_inspector inspector = {list_mappings, list_images, list_threads, list_frames,
                                read_register, source_line, evaluate,     own_pages};

} // namespace memsnap
