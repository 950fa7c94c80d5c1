//! The part of JSON Schema that [`clean`](super::clean) enforces. It skips any other keyword, so a
//! schema with one would promise a check that nothing makes.

use serde_json::Value;

/// A JSON pointer to each keyword that is not enforced. `at` points to the schema itself.
pub(super) fn unenforced(schema: &Value, at: &str) -> Vec<String> {
    let keywords = match schema {
        Value::Object(keywords) => keywords,
        Value::Bool(true) => return Vec::new(),
        _ => return vec![at.into()],
    };
    let mut found = Vec::new();
    for (keyword, value) in keywords {
        let at = format!("{at}/{keyword}");
        match (keyword.as_str(), value) {
            _ if !is_enforced(schema, keyword, value) => found.push(at),
            ("items", item) => found.extend(unenforced(item, &at)),
            ("properties", Value::Object(properties)) => {
                for (name, property) in properties {
                    found.extend(unenforced(property, &format!("{at}/{name}")));
                }
            }
            _ => {}
        }
    }
    found
}

fn is_enforced(schema: &Value, keyword: &str, value: &Value) -> bool {
    let kind = schema.get("type").and_then(Value::as_str);
    let properties = schema.get("properties").and_then(Value::as_object);
    let has = |keyword: &str| schema.get(keyword).is_some();
    match (kind.unwrap_or_default(), keyword) {
        // It asks for no check.
        (_, "description") => true,
        ("object" | "array" | "string" | "boolean", "type") => true,
        // The tools' own integers are unsigned, so the schema must say where they start.
        ("integer", "type") => has("minimum"),
        ("integer", "minimum" | "maximum") | ("array", "minItems" | "maxItems") => value.is_u64(),
        ("array", "items") | ("object", "properties") => true,
        ("object", "required") => value.as_array().into_iter().flatten().all(|name| {
            let described = properties.zip(name.as_str());
            described.is_some_and(|(properties, name)| properties.contains_key(name))
        }),
        // An object with properties takes no others, and one without takes any.
        ("object", "additionalProperties") => value.as_bool() == Some(properties.is_none()),
        ("string", "enum" | "x-leading-zeros" | "x-any-scalar" | "x-personal") => true,
        ("string", "x-aliases") => has("enum"),
        ("string", "maxLength") => value.is_u64() && !has("enum"),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::unenforced;
    use crate::TOOLS;
    use crate::arguments::clean;
    use serde_json::json;

    #[test]
    fn no_tools_input_schema_has_a_keyword_that_is_not_enforced() {
        let found = TOOLS.map(|spec| unenforced(&(spec.input)(), spec.name));
        assert_eq!(found.concat(), [""; 0]);
    }

    #[test]
    fn a_keyword_that_would_be_skipped_is_found_at_any_depth() {
        for (inner, keyword) in [
            (json!({"type": "string", "minLength": 2}), "/minLength"),
            (json!({"type": "string", "pattern": "^a"}), "/pattern"),
            (json!({"type": "string", "format": "date"}), "/format"),
            (json!({"type": "string", "const": "a"}), "/const"),
            (json!({"type": "string", "maximum": 1}), "/maximum"),
            (
                json!({"type": "string", "enum": ["ab"], "maxLength": 1}),
                "/maxLength",
            ),
            (
                json!({"type": "string", "x-aliases": {"a": "b"}}),
                "/x-aliases",
            ),
            (json!({"type": "number"}), "/type"),
            (json!({"type": ["string", "integer"]}), "/type"),
            (json!({"type": "integer"}), "/type"),
            (json!({"type": "integer", "minimum": -1}), "/minimum"),
            (
                json!({"type": "integer", "minimum": 0, "maximum": 1.5}),
                "/maximum",
            ),
            (
                json!({"type": "integer", "minimum": 0, "enum": [1]}),
                "/enum",
            ),
            (
                json!({"type": "array", "uniqueItems": true}),
                "/uniqueItems",
            ),
            (json!({"type": "object", "required": ["a"]}), "/required"),
            (
                json!({"type": "object", "additionalProperties": false}),
                "/additionalProperties",
            ),
            (
                json!({"type": "object", "additionalProperties": {}}),
                "/additionalProperties",
            ),
            (json!({"maxLength": 1}), "/maxLength"),
            (json!({"oneOf": []}), "/oneOf"),
            (json!({"$ref": "#"}), "/$ref"),
            (json!(false), ""),
        ] {
            let list = json!({"type": "array", "items": inner});
            let schema = json!({"type": "object", "properties": {"list": list}});
            assert_eq!(
                unenforced(&schema, ""),
                [format!("/properties/list/items{keyword}")]
            );
        }
    }

    #[test]
    fn each_keyword_that_counts_as_enforced_refuses_what_breaks_it() {
        let object = json!({
            "type": "object", "properties": {"a": true}, "required": ["a"],
            "additionalProperties": false,
        });
        let array = json!({
            "type": "array", "items": {"type": "boolean"}, "minItems": 1, "maxItems": 2,
        });
        for (inner, good, bad) in [
            (object, json!({"a": 1}), json!([1, {}, {"a": 1, "b": 1}])),
            (
                json!({"type": "object", "additionalProperties": true}),
                json!({"b": 1}),
                json!([1]),
            ),
            (
                array,
                json!([true]),
                json!([1, [], [1], [true, true, true]]),
            ),
            (
                json!({"type": "integer", "minimum": 2, "maximum": 3}),
                json!(2),
                json!([1, 4, 2.5, "two"]),
            ),
            (
                json!({"type": "string", "maxLength": 2}),
                json!("ab"),
                json!(["abc", true]),
            ),
            (
                json!({"type": "string", "x-leading-zeros": true}),
                json!("01"),
                json!([1]),
            ),
            (
                json!({"type": "string", "enum": ["a"], "x-aliases": {"b": "a"}}),
                json!("b"),
                json!(["c"]),
            ),
        ] {
            assert_eq!(unenforced(&inner, ""), [""; 0]);
            assert_eq!(clean(&inner, good).err(), None);
            for given in bad.as_array().unwrap() {
                assert!(clean(&inner, given.clone()).is_err(), "{given} in {inner}");
            }
        }
    }

    #[test]
    #[cfg(debug_assertions)]
    #[should_panic(expected = "/properties/code/minLength")]
    fn a_body_whose_schema_is_not_enforced_stops_a_debug_build() {
        #[derive(serde::Deserialize, schemars::JsonSchema)]
        struct Body {
            #[schemars(length(min = 2))]
            code: String,
        }

        let body: Body = crate::arguments::read(json!({"code": "ab"})).unwrap();
        assert_eq!(body.code, "ab");
    }
}
