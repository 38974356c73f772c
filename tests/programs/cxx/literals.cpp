/* Has 2 MiB of constants that do not compress. Its only view, if any, is behind a base pointer. */
#include <string>
#include <string_view>

asm(R"(.pushsection .rodata
.set noise, 1
.rept 1 << 19
.set noise, (noise * 1664525 + 1013904223) & 0xffffffff
.long noise
.endr
.popsection)");

struct Base {
    virtual ~Base() = default;
    virtual void advance() {}
};

#ifdef VIEW
struct Reader : Base {
    std::string_view rest = "read only";
    void advance() override
    {
        rest.remove_prefix(5);
    }
};
#else
using Reader = Base;
#endif

std::string name = "old";
Base *reader = new Reader;

int main()
{
    name = "new"; // BEFORE
    reader->advance();
    return 0; // AFTER
}
