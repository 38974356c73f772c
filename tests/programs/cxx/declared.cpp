/* It constructs no string itself, so Clang leaves their classes to the library's debug info. */
#include <string>
#include <string_view>

std::string narrow = std::to_string(5);
std::wstring wide = std::to_wstring(5);
std::string_view literal = "read only";

int main()
{
    narrow += " and enough to leave the object"; // BEFORE
    wide += L"é";
    literal.remove_prefix(5);
    return 0; // AFTER
}
