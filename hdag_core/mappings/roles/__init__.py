"""From a proposition to trees and features."""
