//! What can be configured in a product, such as its colour: the values that it takes, and whether
//! somebody must choose.

mod rule;

use super::terms::Quantity;
use crate::lenient::{Many, Opaque, Period, Text, Unreadable};
use atf_domain::{Decimal, Time, UpstreamText, money::parse_amount, text::fold};
use rule::Rule;
use serde::Deserialize;
use serde_json::Value;

/// As a specification defines it, or as an offer or a price narrows it.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct RawCharacteristic {
    name: Text,
    value_type: Text,
    configurable: Text,
    min_cardinality: Text,
    is_mandatory: Text,
    regex: Text,
    valid_for: Many<Period>,
    product_spec_characteristic_value: Many<Allowed>,
    characteristic_value_specification: Many<Allowed>,
}

/// One value, or a range or pattern of them.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Allowed {
    value: Opaque,
    unit_of_measure: Many<Quantity>,
    is_default: Text,
    is_mandatory: Text,
    value_from: Text,
    value_to: Text,
    range_interval: Text,
    regex: Text,
    valid_for: Many<Period>,
}

/// One value of a characteristic.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Setting {
    pub value: Value,
    /// With its unit.
    pub label: UpstreamText,
}

fn words(value: &Value) -> String {
    match value.get("value").unwrap_or(value) {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// Equal for texts that differ only in letter case and spaces. Punctuation counts: 1.5 is not 15.
pub(super) fn loosely(text: &str) -> String {
    let letters = text.chars().filter(|c| !c.is_whitespace());
    letters.flat_map(char::to_lowercase).collect()
}

/// Equal for names that differ only in letter case, punctuation or a spelling of "colour".
pub(super) fn name_key(name: &str) -> String {
    fold(name).replace("colour", "color")
}

impl Setting {
    pub fn new(value: Value, unit: Option<&str>) -> Option<Self> {
        let words = words(&value);
        let unit = unit.filter(|unit| !loosely(&words).ends_with(&loosely(unit)));
        let label = UpstreamText::new(&format!("{words} {}", unit.unwrap_or_default()))?;
        Some(Self { value, label })
    }

    pub fn number(&self) -> Option<Decimal> {
        parse_amount(&words(&self.value)).ok()
    }

    fn is_spelled(&self, text: &str) -> bool {
        let flag = self.value.as_bool();
        [self.label.as_str(), &words(&self.value)]
            .map(loosely)
            .contains(&loosely(text))
            || flag.is_some() && flag == Text::from(text).flag()
            || self.value.is_number() && self.number() == parse_amount(text).ok()
    }

    pub fn is(&self, other: &Self) -> bool {
        self.is_spelled(other.label.as_str()) || other.is_spelled(self.label.as_str())
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Characteristic {
    /// In the catalog's own spelling.
    pub name: String,
    pub values: Vec<Setting>,
    pub default: Option<Setting>,
    pub unit: Option<String>,
    /// What it takes beside `values`.
    rules: Vec<Rule>,
    is_number: bool,
    is_whole: bool,
    /// It lists a value without saying which, so a single other is not its only one.
    pub has_blank: bool,
    configurable: Option<bool>,
    /// How many values an order must give, if the catalog says.
    pub least: Option<u32>,
}

impl Many<RawCharacteristic> {
    /// Whether it names a characteristic only in entries that are out of date.
    pub fn has_lapsed(&self, now: Time) -> bool {
        let is_over = |it: &RawCharacteristic| it.valid_for.holds(now) == Ok(false);
        let mut lapsed = self.iter().filter(|it| is_over(it));
        lapsed.any(|old| self.iter().filter(|it| it.name == old.name).all(is_over))
    }

    /// Those in force.
    pub fn read(&self, now: Time) -> Result<Vec<Characteristic>, Unreadable> {
        let mut all: Vec<Characteristic> = Vec::new();
        for raw in self.whole()? {
            if !raw.valid_for.holds(now)? {
                continue;
            }
            let read = raw.read(now)?;
            match all.iter().find(|other| other.is(&read)) {
                None => all.push(read),
                Some(twin) if *twin == read => {}
                Some(_) => return Err(Unreadable),
            }
        }
        Ok(all)
    }
}

impl RawCharacteristic {
    fn read(&self, now: Time) -> Result<Characteristic, Unreadable> {
        let kind = self.value_type.word().unwrap_or_default();
        let mut read = Characteristic {
            name: (self.name.word().and(self.name.get()).ok_or(Unreadable)?).into(),
            values: Vec::new(),
            default: None,
            unit: None,
            rules: Vec::new(),
            is_number: matches!(
                &*kind,
                "number" | "numeric" | "integer" | "float" | "decimal"
            ),
            is_whole: kind == "integer",
            has_blank: false,
            configurable: self.configurable.read(Text::flag)?,
            least: self.min_cardinality.read(Text::count)?,
        };
        let v5 = self.characteristic_value_specification.whole()?;
        let listed = [self.product_spec_characteristic_value.whole()?, v5].concat();
        let (mut defaults, mut mandatory) = (Vec::new(), self.is_mandatory.read(Text::flag)?);
        for allowed in &listed {
            if !allowed.valid_for.holds(now)? {
                continue;
            }
            mandatory = mandatory.max(allowed.is_mandatory.read(Text::flag)?);
            let unit = allowed.unit_of_measure.measure()?.map(|(_, unit)| unit);
            read.unit = read.unit.take().or(unit.map(Into::into));
            let (rule, value) = (Rule::of(allowed)?, allowed.value.given().cloned());
            read.has_blank |= rule.is_none() && value.is_none();
            read.rules.extend(rule);
            let setting = value.and_then(|value| Setting::new(read.typed(value), unit));
            if allowed.is_default.read(Text::flag)? == Some(true) {
                defaults.extend(setting.clone());
            }
            read.values
                .extend(setting.filter(|it| !read.values.contains(it)));
        }
        if read.values.is_empty() && read.rules.is_empty() {
            // A list whose values have all lapsed does not become free text.
            if listed.iter().any(|it| it.value.given().is_some()) {
                return Err(Unreadable);
            }
            read.rules.extend(Rule::pattern(&self.regex)?);
            let flags = [true, false].map(|flag| Setting::new(flag.into(), None));
            read.values
                .extend(flags.into_iter().flatten().filter(|_| kind == "boolean"));
        }
        defaults.dedup();
        read.default = defaults.pop().filter(|_| defaults.is_empty());
        read.least = read.least.max(mandatory.filter(|it| *it).map(u32::from));
        Ok(read)
    }
}

impl Characteristic {
    pub fn key(&self) -> String {
        name_key(&self.name)
    }

    pub fn is(&self, other: &Self) -> bool {
        self.key() == other.key()
    }

    /// Whether it says which values it has.
    pub fn is_limited(&self) -> bool {
        !(self.values.is_empty() && self.rules.is_empty())
    }

    /// A specification's, with the values that an offer leaves it.
    pub fn narrow(&mut self, by: Self) {
        self.least = by.least.or(self.least);
        if by.is_limited() {
            let kept = self.default.take().filter(|default| by.admits(default));
            self.default = by.default.or(kept);
            self.unit = by.unit.or(self.unit.take());
            (self.values, self.rules, self.has_blank) = (by.values, by.rules, by.has_blank);
        }
    }

    /// One that only a price names, as something that a customer may add.
    pub fn as_option(&self) -> Self {
        Self {
            default: None,
            least: Some(0),
            ..self.clone()
        }
    }

    /// Adds the values that another price names.
    pub fn widen(&mut self, by: &Self) {
        let new: Vec<_> = by
            .values
            .iter()
            .filter(|it| !self.admits(it))
            .cloned()
            .collect();
        self.values.extend(new);
        self.rules.extend(by.rules.iter().cloned());
    }

    pub fn is_configurable(&self) -> bool {
        self.configurable != Some(false)
    }

    /// Its value, if it can have no other.
    pub fn fixed(&self) -> Option<&Setting> {
        let may_be_left_out = self.least == Some(0) && self.default.is_none();
        match &self.values[..] {
            [only] if !self.is_configurable() => Some(only),
            [only] if self.rules.is_empty() && !self.has_blank && !may_be_left_out => Some(only),
            _ => self.default.as_ref().filter(|_| !self.is_configurable()),
        }
    }

    /// Whether a customer has a say. A bare name with no values is taken for the operator's own
    /// field, such as a serial number.
    pub fn is_choice(&self) -> bool {
        let is_asked = self.is_limited() || self.configurable.is_some() || self.least > Some(0);
        self.is_configurable() && self.fixed().is_none() && is_asked
    }

    /// Whether an order must name its value. Catalogs seldom say, so several values without a
    /// default are a choice too.
    pub fn is_required(&self) -> bool {
        let has_several = self.values.len() + usize::from(self.has_blank) > 1;
        let is_needed = self.least.map_or(has_several, |least| least > 0);
        self.is_choice() && self.default.is_none() && is_needed
    }

    pub fn admits(&self, setting: &Setting) -> bool {
        self.values.iter().any(|value| value.is(setting))
            || self
                .rules
                .iter()
                .any(|it| it.admits(&words(&setting.value)))
    }

    /// The value that these words stand for, if they stand for one that it takes.
    pub fn accept(&self, text: &str) -> Option<Setting> {
        let exact = self.values.iter().find(|it| it.label.as_str() == text);
        let alike: Vec<_> = self
            .values
            .iter()
            .filter(|it| it.is_spelled(text))
            .collect();
        match (exact, &alike[..]) {
            (Some(value), _) | (None, &[value]) => return Some(value.clone()),
            (None, []) => {}
            (None, _) => return None,
        }
        // People write numbers with units, and codes with spaces and in either case.
        let (unit, lower) = (self.unit.as_deref(), text.trim().to_lowercase());
        let bare = unit.and_then(|unit| lower.strip_suffix(&unit.to_lowercase()));
        let code = lower.replace([' ', '-', '(', ')'], "");
        let codes = [loosely(text), code.to_uppercase(), code];
        let is_code = |text: &&str| {
            self.rules
                .iter()
                .any(|it| it.is_pattern() && it.admits(text))
        };
        let codes = codes.iter().map(String::as_str).filter(is_code);
        let mut spellings = [text].into_iter().chain(bare.map(str::trim)).chain(codes);
        let fits = |text: &&str| {
            let is_number = parse_amount(text).is_ok_and(|it| !self.is_whole || it.is_integer());
            (self.rules.iter().any(|rule| rule.admits(text)) || !self.is_limited())
                && (is_number || !self.is_number)
        };
        Setting::new(self.typed(spellings.find(fits)?.into()), unit)
    }

    /// What it takes beside its listed values, in words.
    pub fn takes(&self) -> Option<String> {
        let rules: Vec<_> = self.rules.iter().map(Rule::to_string).collect();
        match (self.is_limited(), self.is_number) {
            (false, true) if self.is_whole => Some("a whole number".into()),
            (false, true) => Some("a number".into()),
            (false, false) => Some("any text".into()),
            (true, _) => Some(rules.join(" or ")).filter(|words| !words.is_empty()),
        }
    }

    /// Its listed values, and the least of each range.
    pub fn samples(&self) -> Vec<Setting> {
        let least = self.rules.iter().filter_map(Rule::least);
        let least = least.chain((!self.is_limited()).then_some(Decimal::ONE));
        let least = least.filter_map(|number| self.accept(&number.to_string()));
        self.values.iter().cloned().chain(least).collect()
    }

    /// A phone number stays text, or it would lose its leading zero.
    fn typed(&self, value: Value) -> Value {
        let is_code = self.rules.iter().any(Rule::is_pattern);
        let is_padded = |text: &str| text.len() > 1 && text.starts_with(['0', '+']);
        let number = value
            .as_str()
            .filter(|it| self.is_number && !(is_code && is_padded(it)));
        let number = number.and_then(|text| parse_amount(text).ok()?.to_string().parse().ok());
        number.unwrap_or(value)
    }
}
