#include <nlohmann/json.hpp>

using json = nlohmann::json;

json doc = json::parse(R"({"ratio": 0.5, "tags": ["a", "b"], "limits": {"depth": -1}})");

int main()
{
    doc["limits"]["depth"] = -2; // BEFORE
    doc["tags"][1].get_ref<std::string &>() = "c";
    return 0; // AFTER
}
